"""One run without a config, in which every path is awkward and the folder is the user's own."""

import shlex
from html import unescape

import polars as pl
import pytest
from runs import call, make_project, summary

pytestmark = pytest.mark.xdist_group("awkward")
NAME, OUT = "é {shard} [1] $x 'a'", "my {out} é*"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The catalog, with a bad row, lies in the very folder that gets the results."""
    folder = make_project(tmp_path_factory.mktemp("work") / "a {b} é")
    (folder / OUT / NAME).mkdir(parents=True)
    catalog = f"{OUT}/{NAME}/{NAME}.csv"
    (folder / catalog).write_text((folder / "stars.csv").read_text() + "=1+1,0.5,12.4*\n")
    flags = ["--id", "name", "--members", "no=members.csv", "--features", "u,v"]
    call(folder, "mvpipe", "run", catalog, *flags, "--on-invalid", "quarantine", "--out", OUT)
    return folder


def test_the_analysis_is_named_after_the_file(folder):
    found = summary(folder / OUT / NAME)
    assert found["classes"] == ["field", "no"] and found["rows"]["read"] == 601
    assert (folder / OUT / NAME / f"{NAME}.csv").read_text().endswith("12.4*\n")


def test_quarantined_rows_stay_text_in_a_spreadsheet(folder):
    (row,) = pl.read_csv((folder / OUT / NAME / "invalid.csv").read_bytes()).to_dicts()
    assert (row["place"], row["value"], row["name"]) == ("line 602", "12.4*", "'=1+1")


def test_the_saved_config_repeats_the_run(folder):
    command = ["mvpipe", "run", "--config", f"{OUT}/{NAME}/config.yaml"]
    assert shlex.join(command) in unescape((folder / OUT / NAME / "report.html").read_text())
    assert "Nothing to do" in call(folder, *command)
