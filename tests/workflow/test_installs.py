"""Every way of getting mvpipe gives a project that runs, far from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from runs import ROOT, SMALL, call, make_project, snakemake, summary

pytestmark = pytest.mark.slow
ELSEWHERE = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}


@pytest.fixture
def clone(tmp_path):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path / "clone"
    ignored = shutil.ignore_patterns(".git", ".venv", ".snakemake", ".*_cache", "results")
    shutil.copytree(ROOT, folder, symlinks=True, ignore=ignored)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], [*author, "commit", "--no-verify", "-m", "All"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return folder


def install(folder, requirement):
    call(folder, "uv", "venv", "env", "--python", sys.executable)
    locked = ["--constraints", ROOT / "requirements.lock", "--compile-bytecode"]
    call(folder, "uv", "pip", "install", "--python", "env", *locked, requirement)


def assert_examples_run(folder, clone):
    shutil.rmtree(clone)
    program = folder / "env/bin/mvpipe"
    call(folder, program, "init", "demo", env=ELSEWHERE)
    call(folder / "demo", program, "run", "--config", "config/config.yaml", env=ELSEWHERE)
    assert summary(folder / "demo/results/hyades")["halo"]["count"] == 67
    assert (folder / "demo/results/iris/report.html").exists()


def test_a_wheel_built_from_the_source_distribution(tmp_path, clone):
    (clone / "data/HIP_star.dat").write_text("a download of the user's")
    call(clone, "uv", "build", "--out-dir", tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert all(name.startswith("mvpipe") and "HIP_star" not in name for name in names)
    assert "mvpipe/home/workflow/profiles/slurm/config.yaml" in names
    install(tmp_path, wheel)
    assert_examples_run(tmp_path, clone)


def test_a_git_address_installed_under_an_awkward_name(tmp_path, clone):
    (folder := tmp_path / "a {b} é").mkdir()
    install(folder, f"git+{clone.as_uri()}")
    assert_examples_run(folder, clone)


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_the_conda_environment(tmp_path, clone):
    create = ["create", "--yes", "--prefix", tmp_path / "env", "--file", "environment.yml"]
    call(clone, shutil.which("micromamba"), *create, env=ELSEWHERE)
    assert_examples_run(tmp_path, clone)


def test_another_workflow_uses_ours_as_a_module_and_makes_its_catalog(tmp_path):
    make_project(tmp_path)
    (tmp_path / "stars.csv").rename(tmp_path / "raw.csv")
    (tmp_path / "Snakefile").write_text(f"""
module mvpipe:
    snakefile: {str(ROOT / "Snakefile")!r}
    config: { ({"analyses": {"small": SMALL}})!r}

use rule * from mvpipe as mvpipe_*

rule fetch:
    input: "raw.csv"
    output: "stars.csv"
    shell: "cp {{input}} {{output}}"

rule mine:
    default_target: True
    input: "results/small/summary.json"
    output: "mine/summary.json"
    shell: "cp {{input}} {{output}}"
""")
    call(tmp_path, "snakemake", "--cores", "all")
    assert summary(tmp_path / "mine")["rows"]["fitted"] == 600
    assert "Nothing to be done" in call(tmp_path, "snakemake", "--cores", "all")


def test_the_snakefile_runs_the_examples_by_default_and_is_free_of_lint(tmp_path):
    call(tmp_path, "mvpipe", "init")
    assert "good condition" in snakemake(tmp_path, "--lint", "--dry-run")
    assert "results/hyades/report.html" in snakemake(tmp_path, "--dry-run")
    assert not (tmp_path / "results").exists()
