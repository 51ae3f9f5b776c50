# Jobs must use the very mvpipe that the Snakefile imported; environment.yml installs that. Since
# this environment has no Python, Snakemake runs the scripts with its own even under --sdm conda.
channels:
  - nodefaults
dependencies: []
