"""Catalogs that cannot support every stage still give a report that says what is missing."""

import re

import numpy as np
import polars as pl
import pytest


def told(summary, words):
    return any(words in note for note in summary["notes"])


@pytest.fixture(autouse=True)
def nothing_reads_nan(tmp_path):
    yield
    page = (tmp_path / "out" / "report.html").read_text()
    text = re.sub(r'src="[^"]*"', "", page)
    assert not re.search(r"\b(nan|inf)\b", text, re.IGNORECASE)
    for table in (tmp_path / "out").rglob("*.csv"):
        assert not re.search(r"\bnan\b", table.read_text(), re.IGNORECASE), table
    scores = pl.read_parquet(tmp_path / "out" / "scores").select(pl.selectors.float())
    assert not any(column.is_nan().any() for column in scores)


def test_one_row(run):
    summary = run({"x": [1.5], "y": [2.5]}, features=["x", "y"])
    assert summary["lda"] is summary["qda"] is summary["pca"] is None
    assert summary["means"] == [[1.5, 2.5]]


def test_no_labels_still_gives_the_fit_outliers_and_pca(run, clusters):
    table = clusters([300])
    table["x1"][41] = 9
    summary = run({name: table[name] for name in ("x0", "x1", "x2")})
    assert summary["lda"] is None
    assert len(summary["pca"]["variances"]) == 3
    assert summary["suspects"]["atypical"][0] >= 1


def test_one_row_in_each_class(run, clusters):
    summary = run(clusters([1, 1]), label="kind", features=["x0", "x1"], compare=["knn"])
    assert summary["lda"] is None
    assert told(summary, "too few")


def test_qda_leaves_out_a_class_of_one(run, clusters):
    summary = run(clusters([40, 30, 1]), label="kind", compare=["tree"])
    assert summary["lda"]["classes"] == ["a", "b", "c"]
    assert summary["qda"]["classes"] == ["a", "b"]
    assert np.shape(summary["qda"]["jackknife"]) == (2, 2)
    assert summary["lda"]["undecided"]["jackknife"] == [0, 0, 1]


def test_a_target_of_one_row_has_no_shell(run, clusters):
    summary = run(clusters([40, 30, 1]), label="kind", target="c")
    assert summary["halo"]["count"] is None
    assert told(summary, "There is no halo")


@pytest.mark.parametrize(
    ("extra", "words"),
    [(lambda x: 0 * x + 7, "no spread in extra"), (lambda x: 3 * x + 1, "x1, extra are linearly")],
)
def test_a_singular_covariance_is_named_and_the_other_stages_run(run, clusters, extra, words):
    table = clusters([30, 30])
    table["extra"] = extra(table["x1"])
    summary = run(table, label="kind", features=["x0", "x1", "extra"])
    assert summary["lda"] is summary["qda"] is summary["manova"] is None
    assert told(summary, words)
    assert summary["pca"]["variances"][-1] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("shrinkage", [0, "auto"])
def test_more_features_than_rows_needs_shrinkage(run, clusters, shrinkage):
    features = [f"x{i}" for i in range(30)]
    summary = run(
        clusters([10, 10], 30, gap=20), label="kind", features=features, shrinkage=shrinkage
    )
    if shrinkage:
        assert summary["lda"]["tenfold"] == [[10, 0], [0, 10]]
        assert summary["lda"]["jackknife"] is summary["lda"]["bootstrap"] is None
    else:
        assert summary["lda"] is None
        assert told(summary, "shrinkage")


def test_one_feature(run, clusters):
    summary = run(clusters([25, 25], 1, gap=30), label="kind")
    assert summary["qda"]["jackknife"] == [[25, 0], [0, 25]]


def test_identical_classes(run, clusters):
    half = pl.DataFrame(clusters([20]))
    summary = run(pl.concat([half, half.with_columns(kind=pl.lit("b"))]).to_dict(), label="kind")
    assert summary["manova"]["wilks"] == pytest.approx(1)
    assert any("guessing" in caution for caution in summary["cautions"])


def test_stepwise_that_selects_nothing(run, clusters):
    summary = run(clusters([30, 30], 2, gap=0), label="kind", stepwise=True)
    assert summary["lda"] is None
    assert told(summary, "found no feature")


def test_a_row_with_no_features_has_no_class(run, clusters, tmp_path):
    table = clusters([30, 30], 2)
    table["x0"][:2] = table["x1"][0] = np.nan
    assert run(table, label="kind")["rows"]["incomplete"] == 2
    scores = pl.read_parquet(tmp_path / "out" / "scores")
    assert scores["features_used"][:3].to_list() == [0, 1, 2]
    assert scores["qda_class"][:3].is_null().to_list() == [True, False, False]


def test_columns_named_like_ours_are_kept(run, clusters, tmp_path):
    table = clusters([60, 60], 2, gap=1)
    names = {"x0": "distance_squared", "x1": "bootstrap_share", "kind": "true_class"}
    table = {names[name]: values for name, values in table.items()}
    summary = run(table | {"qda_class": np.arange(120) + 500}, label="true_class", id="qda_class")
    halo = pl.read_csv(tmp_path / "out" / "halo.csv")
    assert len(halo) == summary["halo"]["count"] > 0
    assert halo["distance_squared_"].is_sorted()
    np.testing.assert_array_equal(
        halo["distance_squared"], table["distance_squared"][halo["qda_class"] - 500]
    )
