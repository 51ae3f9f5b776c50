"""Reruns, kills, full disks and crowds, each against one clean run of the same small analysis."""

import os
import resource
import shutil
import signal
import time

import polars as pl
import pytest
from runs import (
    ROOT,
    assert_same_analysis,
    configure,
    listed,
    make_project,
    products,
    rules_run,
    run,
    snakemake,
    start,
    summary,
)

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("reliability")]
RESULTS = "results/small"


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("clean"))
    run(folder)
    return folder / RESULTS


def wait_for(file, process):
    while not file.exists():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.02)


def assert_unfinished(results):
    assert not any((results / name).exists() for name in ("report.html", "summary.json"))


def test_shards_and_cores_do_not_change_the_results_and_old_files_do_not_survive(tmp_path, clean):
    results = make_project(tmp_path, shard_rows=250, on_invalid="quarantine") / RESULTS
    run(tmp_path, "--cores", 1)
    assert len(list(results.glob("scores/*"))) > 1
    assert_same_analysis(results, clean)

    mine = [results / name for name in ("notes.txt", "figures/mine.png", "catalog/a", "work/b")]
    for file in mine:
        file.write_text("mine")
    configure(tmp_path)
    run(tmp_path)
    for file in mine:
        assert file.read_text() == "mine"
        file.unlink()
    assert products(results) == products(clean)
    assert listed(results / "logs") == listed(clean / "logs")


def test_a_change_reruns_what_depends_on_it_and_nothing_else(tmp_path, clean):
    extras = {"compare": ["tree"], "figures": {"formats": ["png", "svg"]}}
    results, last = make_project(tmp_path, **extras) / RESULTS, {"report", "publish"}

    def rerun(**settings):
        configure(tmp_path, **settings)
        return rules_run(tmp_path, lambda: run(tmp_path))

    rerun(**extras)
    count = summary(results)["halo"]["count"]
    assert rerun(**extras, halo={"level": 0.5}) == {"halo_search", "halo", *last}
    assert summary(results)["halo"]["count"] < count

    (results / "pca/part-00000.parquet").unlink()
    assert rerun(**extras, halo={"level": 0.5}) == {"pca_project", "publish"}

    (results / "figures/confusion.svg").unlink()
    assert rerun(**extras, halo={"level": 0.5}) == {"publish"}
    assert (results / "figures/confusion.svg").exists()

    assert not rerun() & {"ingest_shard", "fit", "bootstrap", "score"}
    assert products(results) == products(clean)
    assert not (results / "logs/compare.log").exists()

    # A list so short that QDA can no longer be fitted, in a file that claims to be older.
    (tmp_path / "members.csv").write_text("name\ns1\ns2\n")
    os.utime(tmp_path / "members.csv", (0, 0))
    rerun()
    assert summary(results)["counts"] == [2, 598] and summary(results)["qda"] is None
    assert "means" not in (results / "qda.json").read_text()
    assert pl.read_csv(results / "halo.csv").is_empty()


def test_results_are_remade_if_the_code_changes_or_snakemake_has_no_record_of_them(tmp_path):
    code = shutil.copytree(ROOT / "src", tmp_path / "src")
    for name in ("Snakefile", "workflow"):
        (tmp_path / name).symlink_to(ROOT / name)
    folder, environment = make_project(tmp_path / "project"), os.environ | {"PYTHONPATH": str(code)}

    def planned(out="results"):
        arguments = ["--out", out, "--", f"{out}/small/work/manifest.pickle"]
        return "ingest_shard" in rules_run(folder, lambda: run(folder, *arguments, env=environment))

    assert planned() and not planned()
    with (code / "mvpipe/stats/moments.py").open("a") as file:
        file.write("# edited\n")
    assert planned()
    shutil.rmtree(folder / ".snakemake")
    assert planned()
    assert planned(folder / "results") and planned() and not planned()


def test_a_run_that_is_killed_again_and_again_finishes_the_same(tmp_path, clean):
    results = make_project(tmp_path) / RESULTS
    for rule in ("ingest_plan", "ingest_shard-00000", "score-00000", "halo", "report"):
        with start(tmp_path) as process:
            wait_for(results / "logs" / f"{rule}.log", process)
            os.killpg(process.pid, signal.SIGKILL)
        assert_unfinished(results)
    run(tmp_path)
    assert products(results) == products(clean)

    configure(tmp_path, priors="equal")
    (results / "logs/fit.log").unlink()
    with start(tmp_path) as process:
        wait_for(results / "logs/fit.log", process)
        os.killpg(process.pid, signal.SIGKILL)
    assert_unfinished(results)
    assert not any(results.glob("figures/*"))


def test_a_run_that_cannot_write_says_so_and_later_finishes_the_same(tmp_path, clean):
    results = make_project(tmp_path) / RESULTS
    for size in (10_000, 200_000):

        def limit(size=size):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        assert "File too large" in run(tmp_path, succeeds=False, preexec_fn=limit)
        assert_unfinished(results)
    run(tmp_path)
    assert products(results) == products(clean)


def test_a_job_that_the_system_kills_is_named(tmp_path):
    log = make_project(tmp_path) / RESULTS / "logs/ingest_shard-00000.log"
    with start(tmp_path) as process:
        wait_for(log, process)
        (drafts,) = tmp_path.glob(f"{RESULTS}/.mvpipe/drafts/ingest_shard-*")
        os.kill(int(drafts.name.rpartition("-")[2]), signal.SIGKILL)
        assert process.stdout.read().startswith("ingest_shard was killed")
    assert process.returncode == 1


def test_a_second_run_waits_for_the_first(tmp_path, clean):
    results = make_project(tmp_path, halo={"level": 0.5}) / RESULTS
    with start(tmp_path) as first:
        wait_for(results / "logs/ingest_plan.log", first)
        configure(tmp_path)
        assert "Waiting for another run" in run(tmp_path)
        assert first.wait() == 0, first.stdout.read()
    assert products(results) == products(clean)


def test_robust_fits_do_not_depend_on_the_shards(tmp_path):
    folders = [make_project(tmp_path / str(n), robust=True, shard_rows=n) for n in (400, 10**6)]
    for folder in folders:
        run(folder)
    assert_same_analysis(*(folder / RESULTS for folder in folders))


def test_plain_snakemake_agrees_with_the_command_and_makes_its_own_report(tmp_path, clean):
    make_project(tmp_path)
    snakemake(tmp_path, "--cores", "all", "--configfile", "my.yaml")
    assert listed(tmp_path / "results") == ["small"]
    assert products(tmp_path / RESULTS) == products(clean)
    assert "Nothing to do" in run(tmp_path)

    snakemake(tmp_path, "--report", "collected.html", "--configfile", "my.yaml")
    page = (tmp_path / "collected.html").read_text()
    assert all(figure.name in page for figure in clean.glob("figures/*"))
