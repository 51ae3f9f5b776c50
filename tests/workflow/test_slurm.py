"""Runs through a real Slurm."""

import os
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from runs import BIN, assert_same_analysis, call, listed, make_project, run

pytestmark = pytest.mark.slurm
PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "unshare", "ip")


def submit(folder, **options):
    """What the run printed, and Slurm's record of each of its jobs."""
    assert all(map(shutil.which, PROGRAMS)) and os.geteuid() == 0, "see docs/cluster.md"
    command = [BIN / "mvpipe", "run", "--config", "my.yaml", "--", "--profile", "slurm"]
    command += ["--seconds-between-status-checks", 2]
    with TemporaryDirectory() as home:  # short, as the path of a socket must be
        slurm = [shutil.which("bash"), Path(__file__).with_name("slurm.sh"), home]
        said = call(folder, *slurm, *command, timeout=1200, **options)
        return said, Path(home, "jobs.txt").read_text().splitlines()


def test_slurm_gives_the_results_of_a_local_run(tmp_path):
    run(make_project(tmp_path / "local"))
    _, jobs = submit(make_project(tmp_path / "cluster", shard_rows=400))
    results = tmp_path / "cluster/results/small"
    assert_same_analysis(results, tmp_path / "local/results/small")
    assert len(listed(results / "scores")) > 1
    assert all("JobState=COMPLETED" in job for job in jobs)
    # The plan and the publishing are not submitted, and nine chapters share one job.
    assert len(jobs) == len(listed(results / "logs")) - 2 - 8
    assert "cpu=8," in jobs[-1]  # one for each chapter but the report, and for no stale copy


def test_a_big_shard_gets_cores_and_each_retry_more_memory(tmp_path):
    with (make_project(tmp_path, rows=250_000) / "stars.csv").open("a") as file:
        file.write("last,0.5,12.4*\n")
    said, jobs = submit(tmp_path, succeeds=False)
    assert 'line 250002, column v: "12.4*" is not a number' in said
    first, *later = (int(re.search(r"cpu=8,mem=(\d+)M", job)[1]) for job in jobs)
    assert later == [2 * first, 3 * first]
