# Needs mvpipe[slurm]; see docs/cluster.md. The rules estimate their own threads and memory.
executor: slurm
jobs: 200
# Each new attempt asks for more memory and time.
retries: 2
latency-wait: 60
# Works with and without an accounting database.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5

default-resources:
  runtime: attempt * 30
  # slurm_account: my_account
  # slurm_partition: my_partition

# Each of these takes seconds, less than a wait in the queue, so they share one allocation.
groups:
  explore: chapters
  mvn: chapters
  lda: chapters
  qda: chapters
  errors: chapters
  selection: chapters
  compare: chapters
  halo: chapters
  pca: chapters
  report: chapters
