"""A sharded analysis through a real Slurm."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from runs import BIN, assert_same_analysis, call, make_project, run

PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "unshare", "ip")


@pytest.mark.slurm
def test_slurm_gives_the_results_of_a_local_run(tmp_path):
    assert all(map(shutil.which, PROGRAMS)) and os.geteuid() == 0, "see docs/cluster.md"
    local, cluster = (
        make_project(tmp_path / "local"),
        make_project(tmp_path / "cluster", shard_rows=400),
    )
    run(local)
    command = [BIN / "mvpipe", "run", "--config", "my.yaml", "--", "--profile", "slurm"]
    with TemporaryDirectory() as home:  # short, as the path of a socket must be
        slurm = [shutil.which("bash"), Path(__file__).with_name("slurm.sh"), home]
        call(cluster, *slurm, *command, "--seconds-between-status-checks", 2, timeout=1200)
        jobs = Path(home, "jobs.txt").read_text().splitlines()

    results = cluster / "results/small"
    assert_same_analysis(results, local / "results/small")
    assert all("JobState=COMPLETED" in job for job in jobs)
    shards, logs = len(list(results.glob("scores/*"))), len(list(results.glob("logs/*")))
    # The plan and the publishing stay on this machine, and nine chapters share one job.
    assert shards > 1 and len(jobs) == logs - 2 - 8
