"""The examples and the reference analyses, through the real workflow."""

import json
import re
from urllib.parse import unquote

import polars as pl
import pytest
import yaml
from runs import assert_agrees, call, summary

pytestmark = pytest.mark.xdist_group("examples")
EXAMPLES = ("mvpipe", "run", "--config", "config/config.yaml")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    call(folder, "mvpipe", "init")
    (folder / "printed").write_text(call(folder, *EXAMPLES))
    return folder


def assert_matches_reference(results, shared):
    expected = json.loads((shared / "reference" / f"{results.name}.json").read_bytes())
    if ids := expected.get("halo", {}).pop("ids", None):
        assert sorted(pl.read_csv(results / "halo.csv")[:, 0]) == sorted(map(int, ids))
    assert_agrees(summary(results), expected, 1e-6)


def test_qda_finds_the_hyades_and_lda_does_not(demo):
    found = summary(demo / "results/hyades")
    assert found["lda"]["apparent"] == [[0, 114], [17, 22915]]
    assert found["qda"]["apparent"] == [[108, 6], [59, 22873]]
    assert found["halo"]["count"] == len(pl.read_csv(demo / "results/hyades/halo.csv")) == 67


@pytest.mark.parametrize("name", ["hyades", "iris"])
def test_examples_match_their_references(demo, shared, name):
    assert_matches_reference(demo / "results" / name, shared)


def test_a_run_prints_its_stages_findings_and_reports(demo):
    printed = (demo / "printed").read_text()
    stages = re.findall(r"^iris +(\w+) +[\d.]+ s$", printed, re.MULTILINE)
    assert stages[0] == "ingest" and stages[-1] == "report"
    assert len(stages) == len(set(stages)) and {"fit", "lda", "qda", "halo"} < set(stages)
    assert summary(demo / "results/hyades")["findings"][0] in " ".join(printed.split())
    assert "results/hyades/report.html" in printed and "Building DAG" not in printed


def test_every_figure_of_the_report_is_also_a_file(demo):
    results = demo / "results/iris"
    page = (results / "report.html").read_text()
    assert page.count("<img") == len(list(results.glob("figures/*.png"))) > 10
    assert 10 < page.count("<table") <= len(list(results.glob("tables/*.csv")))


def test_the_index_links_to_each_report(demo):
    links = re.findall(r'href="\./([^"]+)"', (demo / "results/index.html").read_text())
    assert list(map(unquote, links)) == ["hyades/report.html", "iris/report.html"]


def test_a_second_run_does_nothing(demo):
    def stamps():
        return {file: file.stat().st_mtime_ns for file in demo.glob("results/**/[!.]*.*")}

    before = stamps()
    assert "Nothing to do" in call(demo, *EXAMPLES)
    assert stamps() == before


def test_a_saved_model_predicts_and_exports(demo):
    model, catalog = "results/iris/qda.json", "data/iris.csv"
    call(demo, "mvpipe", "predict", model, catalog, "-o", "new.csv")
    scores = pl.read_parquet(demo / "results/iris/scores")
    assert pl.read_csv(demo / "new.csv")["qda_class"].to_list() == scores["qda_class"].to_list()
    row = "sepal_length=5,sepal_width=3.4,petal_length=1.5,petal_width=0.2"
    assert "setosa" in call(demo, "mvpipe", "predict", model, "--row", row)
    assert "petal_width" in call(demo, "mvpipe", "export", model)


def test_the_absent_classic_sample_says_where_it_comes_from(demo):
    said = call(demo, "mvpipe", "run", "--config", "config/hyades_1997.yaml", succeeds=False)
    assert "data/HIP_star.dat: no such file" in said and "Penn State" in said


@pytest.mark.slow
def test_the_classic_sample_clean_and_as_published(tmp_path, shared):
    call(tmp_path, "mvpipe", "init")
    (tmp_path / "data/HIP_star.dat").symlink_to(shared / "catalogs/HIP_star.dat")
    call(tmp_path, "mvpipe", "run", "--config", "config/hyades_1997.yaml")
    for name in ("hyades_1997", "hyades_as_published"):
        assert_matches_reference(tmp_path / "results" / name, shared)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["wine", "magic04", "penguins", "crabs", "rho_oph"])
def test_real_catalogs_match_their_references(tmp_path, shared, name):
    text = (shared / "reference/analyses.yaml").read_text().replace("../shared", str(shared))
    config = {"analyses": {name: yaml.safe_load(text)["analyses"][name]}}
    (tmp_path / "my.yaml").write_text(yaml.safe_dump(config))
    call(tmp_path, "mvpipe", "run", "--config", "my.yaml")
    assert_matches_reference(tmp_path / "results" / name, shared)
