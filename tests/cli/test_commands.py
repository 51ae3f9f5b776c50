"""Each mistake gets one message, and costs the user no file."""

import io
import sys

import pytest
from runs import configure, make_project, run, snakemake

from mvpipe.cli import main


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(make_project(tmp_path))
    return tmp_path


def refusal(command):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    return stop.value.code


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run", "Give a catalog, or --config"),
        ("run star.csv", 'Did you mean "stars.csv"?'),
        ("run --config none.yaml", "none.yaml: No such file"),
        ("run --config my.yaml --label u", 'Put "label" in my.yaml'),
        ("run stars.csv --members members.csv", "takes CLASS=FILE"),
        ("run stars.csv --members a=members.csv --members a=b", "names the class a twice"),
        ("run stars.csv --id name --members a=none.csv", "none.csv: no such file"),
        ("run stars.csv --label u --members a=members.csv", "both label and members"),
        ("inspect", "Give a catalog"),
        ("predict qda.json stars.csv", "-o FILE"),
        ("export none.json", "none.json"),
    ],
)
def test_a_wrong_command_is_refused_before_anything_is_written(project, command, message):
    assert message in refusal(command)
    assert not (project / "results").exists()


def test_an_unknown_key_is_named_by_the_command_and_by_snakemake(project):
    configure(project, featurs=["u"])
    message = 'my.yaml: analyses.small: unknown key "featurs". Did you mean "features"?'
    assert refusal("run --config my.yaml") == message
    assert message in snakemake(project, "-c1", "--configfile", "my.yaml", succeeds=False)


def test_an_error_in_a_job_is_all_that_is_printed(project):
    configure(project, features=["u", "vv"])
    assert run(project, succeeds=False) == (
        'stars.csv, features: there is no column "vv". Did you mean "v"?\n'
    )
    configure(project)
    with (project / "stars.csv").open("a") as file:
        file.write("last,0.5,12.4*\n")
    said = run(project, succeeds=False).splitlines()
    assert said[0] == 'stars.csv, line 602, column v: "12.4*" is not a number.' and len(said) == 2


def test_what_follows_two_dashes_goes_to_snakemake(project):
    assert "ingest_plan" in run(project, "--", "--dry-run") and not (project / "results").exists()
    said = run(project, "--", "--bogus", succeeds=False)
    assert said == "snakemake: error: unrecognized arguments: --bogus\n"


def test_a_folder_with_a_users_file_in_the_way_is_left_alone(project):
    (project / "results/small").mkdir(parents=True)
    (project / "results/small/report.html").write_text("mine")
    assert run(project, succeeds=False).startswith("results/small/report.html was not written by")
    assert [file.read_text() for file in (project / "results/small").iterdir()] == ["mine"]


def test_a_users_index_page_is_left_alone(project):
    (project / "index.html").write_text("mine")
    (project / "two.yaml").write_text(
        "analyses: {a: {catalog: stars.csv}, b: {catalog: stars.csv}}"
    )
    assert "index.html was not written by mvpipe" in refusal("run --config two.yaml --out .")


def test_an_input_among_the_results_is_refused(project):
    (project / "results/stars").mkdir(parents=True)
    (project / "members.csv").rename(project / "results/stars/halo.csv")
    (project / "link.csv").symlink_to("results/stars/halo.csv")
    assert "link.csv is an input" in refusal("run stars.csv --id name --members a=link.csv")


def test_init_can_be_repeated_but_overwrites_nothing(project):
    main(["init", "demo"])
    main(["init", "demo"])
    (project / "demo/config/config.yaml").write_text("mine")
    assert "config.yaml exists already" in refusal("init demo")
    assert (project / "demo/config/config.yaml").read_text() == "mine"


def test_reading_flags_reach_the_reader(project, capsys):
    (project / "bare.txt").write_bytes("é;-99\nb;7\nc;9\n".encode("latin-1"))
    flags = ["--columns", "tag,size", "--missing", "-99", "--encoding", "latin-1"]
    main(["inspect", "bare.txt", *flags])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["size", "number", "1", "7", "to", "9"] in lines


@pytest.mark.parametrize("command", ["run", "init", "inspect", "predict", "export"])
def test_help_has_examples(capsys, command):
    main([command, "--help"])
    assert capsys.readouterr().out.count(f"mvpipe {command}") > 1


def test_a_terminal_without_unicode_gets_no_traceback(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("x,é\n1.5,2\n")
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    main(["inspect", str(tmp_path / "t.csv")])
    terminal.seek(0)
    assert "1 rows ? 2 columns" in terminal.read()
