"""Running the real workflow as a user does, and comparing what it wrote."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
SMALL = {
    "catalog": "stars.csv",
    "id": "name",
    "members": {"cluster": "members.csv"},
    "bootstrap": {"replicates": 20},
}


def call(folder, program, *arguments, succeeds=True, **options):
    """What a program of this environment printed, having checked how it ended."""
    done = subprocess.run(
        [BIN / program, *map(str, arguments)],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def run(folder, *arguments, **options):
    return call(folder, "mvpipe", "run", "--config", "my.yaml", *arguments, **options)


def start(folder, *arguments):
    """A run in the background, in a process group of its own."""
    command = [BIN / "mvpipe", "run", "--config", "my.yaml", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes)


def snakemake(folder, *arguments, **options):
    return call(folder, "snakemake", "--snakefile", ROOT / "Snakefile", *arguments, **options)


def make_project(folder, rows=600, **settings):
    """A cluster in a field, of which the member list misses some, as the analysis "small"."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    inside = random.random(rows) < 0.25
    values = random.normal(size=(rows, 2)) * np.where(inside, 0.3, 2)[:, None] + inside[:, None]
    stars = pl.DataFrame({"name": [f"s{row}" for row in range(rows)]})
    stars = stars.hstack(pl.DataFrame(values, schema=["u", "v"]))
    stars.write_csv(folder / "stars.csv")
    stars.filter(inside).select("name")[10:].write_csv(folder / "members.csv")
    configure(folder, **settings)
    return folder


def configure(folder, **settings):
    (folder / "my.yaml").write_text(yaml.safe_dump({"analyses": {"small": SMALL | settings}}))


def listed(folder):
    return sorted(file.name for file in folder.iterdir())


def summary(results):
    return json.loads((results / "summary.json").read_bytes())


def products(results):
    """The content of each result. The report and the config name the run, so they may differ."""
    patterns = ("?da.json", "*.csv", "figures/*", "tables/*", "catalog/*", "scores/*", "pca/*")
    files = (file for pattern in patterns for file in results.glob(pattern))
    return {str(file.relative_to(results)): file.read_bytes() for file in files}


def rules_run(folder, action):
    """The rules that wrote a log during the action."""
    logs = folder / "results" / "small" / "logs"

    def stamps():
        return {(log.stem.partition("-")[0], log.stat().st_mtime_ns) for log in logs.glob("*")}

    before = stamps()
    action()
    return {rule for rule, _ in stamps() - before}


def assert_agrees(found, expected, tolerance, path=""):
    """All that is expected is found: counts and text exactly, other numbers within tolerance."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_agrees(found[key], value, tolerance, f"{path}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for place, pair in enumerate(zip(found, expected, strict=True)):
            assert_agrees(*pair, tolerance, f"{path}/{place}")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=tolerance, abs=tolerance / 1000), path
    else:
        assert found == expected, path


def assert_same_analysis(found, expected):
    """The same counts, and numbers to 1e-10, however the rows were split."""
    for name in ("summary.json", "lda.json", "qda.json"):
        pair = (json.loads((folder / name).read_bytes()) for folder in (found, expected))
        assert_agrees(*pair, 1e-10)
    close = {"rel_tol": 1e-10, "abs_tol": 1e-11}
    for parts in ("scores", "pca"):
        assert_frame_equal(*(pl.read_parquet(f / parts) for f in (found, expected)), **close)
    assert listed(found / "tables") == listed(expected / "tables")
    for name in ("halo.csv", *(f"tables/{name}" for name in listed(found / "tables"))):
        assert_frame_equal(*(pl.read_csv(folder / name) for folder in (found, expected)), **close)
