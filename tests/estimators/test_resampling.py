import json

import numpy as np
import polars as pl
import pytest
import refitting
from numpy.testing import assert_allclose, assert_array_equal
from refitting import clouds, weights
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline

import mvpipe
from mvpipe import LDA, QDA, MvpipeError, bootstrap, cross_validate, jackknife
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.draws import folds

IRIS = load_iris(return_X_y=True)


def reference_table(name, root, shared):
    if name == "iris":
        return IRIS
    if name.startswith("hyades"):
        path = root / "data/hipparcos_100pc.csv"
        table = mvpipe.read_catalog(path if name == "hyades" else shared / "catalogs/HIP_star.dat")
        members = pl.read_csv(root / "data/hyades_members.csv")["HIP"]
        y = np.where(np.isin(table["HIP"], members), "Hyades", "field")
        return table["RA", "DE", "pmRA", "pmDE"], y
    if name == "penguins":
        table = mvpipe.read_catalog(shared / "catalogs/penguins.csv")
        return table.select("^.*_(mm|g)$"), table["species"]
    table = mvpipe.read_catalog(shared / f"catalogs/{name}.data")
    label = "source" if name == "wine" else "class"
    return table.drop(label), table[label]


@pytest.mark.parametrize("name", ["iris", "hyades", "hyades_1997", "penguins", "wine", "magic04"])
def test_reference_analyses(name, root, shared):
    x, y = reference_table(name, root, shared)
    expected = json.loads((shared / f"reference/{name}.json").read_text())
    lda, qda = LDA().fit(x, y), QDA().fit(x, y)
    assert_allclose(lda.coef_, expected["lda"]["coefficients"], rtol=1e-6)
    assert_allclose(qda.coef_, expected["qda"]["linear"], rtol=1e-6)
    assert_allclose(qda.quadratic_, expected["qda"]["quadratic"], rtol=1e-6)
    for model in lda, qda:
        assert_allclose(model.intercept_, expected[model.kind]["constants"], rtol=1e-6)
        assert jackknife(model, x, y).confusion.tolist() == expected[model.kind]["jackknife"]
    variances = mvpipe.PCA(scale=True).fit(x).explained_variance_
    assert_allclose(variances, expected["pca"]["variances"], rtol=1e-6)


def test_the_new_star(root, shared):
    model = QDA().fit(*reference_table("hyades_1997", root, shared))
    star = np.array([170, 3.1, 5.4, -2])
    functions = model.intercept_ + model.coef_ @ star + star @ model.quadratic_ @ star
    assert_allclose(functions, [-795.16636, -18.55803], atol=5e-6)


def test_iris_error_rates():
    result = jackknife(LDA(), *IRIS)
    assert result.confusion.tolist() == [[50, 0, 0], [0, 48, 2], [0, 1, 49]]
    assert result.error == pytest.approx(0.02)
    assert "0.04" in result.summary()
    result = bootstrap(LDA(), *IRIS, replicates=1000)
    assert result.error_632plus == pytest.approx(0.023, abs=0.002)
    assert "1000 replicates, 0 of them singular" in result.summary()


@pytest.mark.parametrize("estimator", [LDA, QDA])
def test_the_jackknife_keeps_rows_in_place_and_counts_the_undecided(estimator, monkeypatch):
    monkeypatch.setattr("mvpipe.estimators.resampling.block_rows", lambda *_: 10)
    x, y = clouds(0, (20, 25, 4 if estimator is QDA else 1))
    w, priors = weights("positive", len(x), 0), np.array([0.5, 0.3, 0.2])
    expected = refitting.jackknife(estimator.kind, x, y, priors, w)
    extra = np.vstack([[np.nan, 0, 0], [0, 0, 0], x]), [0, None, *y], [1, 1, *w]
    result = jackknife(estimator(priors=priors), *extra)
    assert np.isnan(result.log_posterior[:2]).all()
    assert_allclose(result.log_posterior[2:], expected, atol=1e-9)
    assert result.undecided.tolist() == [0, 0, (y == 2).sum()]
    wrong = (expected.argmax(axis=1) != y) | (y == 2)
    assert result.error == pytest.approx(priors @ (np.bincount(y, w * wrong) / np.bincount(y, w)))


@pytest.mark.parametrize("method", [jackknife, bootstrap, cross_validate])
def test_a_class_that_qda_leaves_out_changes_no_rate(method):
    x, y = clouds(0, (40, 50))
    with pytest.warns(UserWarning, match="leaves out 1"):
        result = method(QDA(), np.vstack([x, x[:2]]), [*(2 * y), 1, 1])
    assert result.classes.tolist() == [0, 2]
    assert result.summary() == method(QDA(), x, 2 * y).summary()


def test_the_bootstrap_is_the_same_in_chunks_with_singular_replicates(monkeypatch):
    x, y = clouds(0, (30, 30, 6))
    whole = bootstrap(QDA(), x, y, replicates=40)
    monkeypatch.setattr("mvpipe.stats.bootstrap.CHUNK_NUMBERS", 7 * 48)
    chunked = bootstrap(QDA(), x, y, replicates=40)
    assert 7 < whole.singular == chunked.singular
    assert_allclose(chunked.class_errors_632plus, whole.class_errors_632plus, rtol=1e-12)
    assert bootstrap(QDA(), x, y, replicates=40, seed=1).error_632plus != whole.error_632plus


@pytest.mark.parametrize("estimator", [QDA(), LDA(shrinkage="auto"), QDA(stepwise=True)])
def test_cross_validation_equals_ten_fits(estimator):
    x, y = clouds(0, (40, 50, 30), 6, spacing=0.4)
    estimator, w = estimator.set_params(priors="equal"), weights("signed", len(x), 0)
    fold, expected = folds(Dataset.of(x, y).ranked, 5), np.zeros((3, 3))
    for held in fold == np.arange(10)[:, None]:
        model = clone(estimator).fit(x[~held], y[~held], w[~held])
        np.add.at(expected, (y[held], model.predict(x[held])), 1)
    assert_array_equal(cross_validate(estimator, x, y, w, seed=5).confusion, expected)


def test_stepwise_finds_nothing_in_noise():
    tables, y = np.random.default_rng(0).normal(size=(40, 50, 40)), np.arange(50) % 2
    honest = [cross_validate(LDA(stepwise=True), x, y).error for x in tables]
    chosen = [x[:, LDA(stepwise=True).fit(x, y).selected_] for x in tables]
    flattered = [jackknife(LDA(), x, y).error for x in chosen if x.size]
    assert np.mean(honest) == pytest.approx(0.5, abs=0.05)
    assert np.mean(flattered) < 0.35


def test_each_fold_is_trimmed_or_deconvolved():
    x, y = clouds(0, (200, 200), 2, spacing=3)
    x[np.flatnonzero(y == 0)[:20]] = 300 * np.random.default_rng(0).normal(size=(20, 2))
    assert cross_validate(LDA(robust=True), x, y).error < cross_validate(LDA(), x, y).error / 2
    sigma = np.where(np.abs(x).max(axis=1, keepdims=True) > 20, 300, [0.1, 0.1])
    assert cross_validate(LDA(), x, y, None, sigma).error < cross_validate(LDA(), x, y).error / 2


@pytest.mark.parametrize("method", [jackknife, bootstrap])
def test_what_has_no_closed_form_is_refused(method):
    for option in {"shrinkage": 0.1}, {"stepwise": True}, {"robust": True}:
        with pytest.raises(MvpipeError, match="cross_validate"):
            method(LDA(**option), *IRIS)
    with pytest.raises(MvpipeError, match="pipelines"):
        method(make_pipeline(LDA()), *IRIS)
