import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from refitting import clouds, weights
from scipy import stats
from sklearn import decomposition
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import mvpipe
from mvpipe import LDA, PCA, QDA, Fisher, MvpipeError, NotEstimableError

X, Y = load_iris(return_X_y=True)
SPECIES = np.array(["setosa", "versicolor", "virginica"])[Y]
NAMES = ["sepal_length", "sepal_width", "petal_length", "petal_width"]

CONSTANT = "its table has a feature with no spread within a class, which we refuse by name"
SINGULAR = {
    "check_sample_weights_shape": CONSTANT,
    "check_sample_weights_not_overwritten": CONSTANT,
    "check_sample_weight_equivalence_on_dense_data": "it fits 30 features to 15 rows",
}
EXPECTED_FAILURES = {
    LDA: SINGULAR,
    QDA: SINGULAR,
    Fisher: SINGULAR,
    PCA: {
        "check_sample_weight_equivalence_on_dense_data": "with 30 features and 15 rows, "
        "the components that have no variance point anywhere"
    },
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("estimator", EXPECTED_FAILURES)
def test_scikit_learn_accepts_the_estimators(estimator):
    expected = EXPECTED_FAILURES[estimator]
    results = check_estimator(estimator(), expected_failed_checks=expected)
    assert sum(result["status"] == "passed" for result in results) > 45


def test_importing_the_package_loads_no_library():
    code = "import sys, mvpipe; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
    assert all(callable(getattr(mvpipe, name)) for name in dir(mvpipe))
    assert not hasattr(mvpipe, "KDA")


@pytest.mark.parametrize("counts", [(30, 50), (70_000, 90_000, 300)])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(LDA, LinearDiscriminantAnalysis), (QDA, QuadraticDiscriminantAnalysis)]
)
def test_mle_fits_match_scikit_learn(ours, theirs, counts):
    x, y = clouds(0, counts)
    y = np.array(["c", "a", "b"])[y]
    model, peer = ours(covariance="mle").fit(x, y), theirs(solver="eigen").fit(x, y)
    assert_array_equal(model.predict(x), peer.predict(x))
    assert_allclose(model.predict_proba(x), peer.predict_proba(x), atol=1e-9)
    assert_allclose(model.means_, peer.means_)
    if len(counts) == 2:
        assert_allclose(model.decision_function(x), peer.decision_function(x), atol=1e-9)


def test_canonical_coordinates_of_iris():
    steps = LDA().fit(X, Y).transform(np.vstack([np.zeros(4), np.eye(4)]))
    expected = [-0.829378, -1.534473, 2.201212, 2.810460]
    assert_allclose((steps[1:] - steps[0])[:, 0], expected, atol=5e-7)


@pytest.mark.parametrize("estimator", [LDA(), QDA(), Fisher(target="virginica"), PCA(2)])
def test_frames_batches_and_pickles_give_what_arrays_give(estimator):
    def output(model, x):
        return (model.transform if hasattr(model, "transform") else model.predict_proba)(x)

    w = weights("signed", len(X), 0)
    expected = output(clone(estimator).fit(X, SPECIES, w), X)
    for library, frame in (pd, pd.DataFrame(X, columns=NAMES)), (pl, pl.DataFrame(X, NAMES)):
        model = clone(estimator).fit(frame, library.Series(SPECIES), library.Series(w))
        assert_allclose(output(pickle.loads(pickle.dumps(model)), frame), expected, atol=1e-10)
        assert "petal_width" in model.summary()
        with pytest.raises(ValueError, match="feature names"):
            output(model, frame[NAMES[::-1]])
    model = clone(estimator)
    for part in np.array_split(np.arange(len(X)), 50):
        model.partial_fit(X[part], SPECIES[part], np.unique(SPECIES), w[part])
    assert_allclose(output(model, X), expected, atol=1e-10)


def test_too_few_batches_or_a_failed_fit_leave_no_model():
    with pytest.raises(NotEstimableError, match="two classes"):
        LDA().partial_fit(X[:50], Y[:50], classes=[0, 1, 2]).predict(X)
    with pytest.raises(MvpipeError, match="not among `classes`"):
        LDA().partial_fit(X[:50], Y[:50]).partial_fit(X, Y)
    with pytest.raises(MvpipeError, match="uncertainties"):
        LDA().fit(X, Y, uncertainties=0 * X).partial_fit(X, Y)
    assert not hasattr(LDA(robust=True), "partial_fit")
    model = LDA().fit(X, Y)
    with pytest.raises(NotEstimableError):
        model.fit(X[:, [0, 0, 1, 2]], Y)
    with pytest.raises(NotEstimableError):
        model.predict(X)


def test_a_grid_search_over_a_pipeline():
    grid = {"pca__n_components": [1, 3], "qda__shrinkage": [0, "auto"]}
    search = GridSearchCV(make_pipeline(PCA(scale=True), QDA()), grid).fit(X, SPECIES)
    assert search.best_params_["pca__n_components"] == 3
    assert search.best_score_ > 0.95


def test_priors_and_costs_by_name():
    costs = {"virginica": {"versicolor": 20}}
    model = LDA(priors={"virginica": 1, "setosa": 2, "versicolor": 1}, costs=costs).fit(X, SPECIES)
    assert_allclose(model.priors_, [0.5, 0.25, 0.25])
    risks = model.predict_proba(X) @ [[0, 1, 1], [1, 0, 1], [1, 20, 0]]
    assert_array_equal(model.predict(X), model.classes_[risks.argmin(axis=1)])
    assert (model.predict(X[100:]) == "virginica").all()
    assert_allclose(LDA(priors={0: 2, 1: 1, 2: 1}).fit(X, Y * 1.0).priors_, model.priors_)


def test_a_class_too_small_for_qda_is_named_and_never_predicted():
    keep = np.r_[:53, 100:150]
    with pytest.warns(UserWarning, match="QDA leaves out versicolor"):
        model = QDA().fit(X[keep], SPECIES[keep])
    assert set(model.predict(X)) == {"setosa", "virginica"}
    assert not model.predict_proba(X)[:, 1].any()
    assert np.isnan(model.typicality(X)).all(axis=0).tolist() == [False, True, False]
    assert_allclose(model.covariance_[2], np.cov(X[100:].T))
    assert "versicolor" in model.summary()


def test_shrinkage_fits_more_features_than_rows():
    x, y = clouds(0, (60, 60), 80)
    with pytest.raises(NotEstimableError, match="Set shrinkage"):
        LDA().fit(x[:30], y[:30])
    for estimator in LDA, QDA, Fisher:
        assert estimator(shrinkage="auto").fit(x[:30], y[:30]).score(x[30:], y[30:]) > 0.7


def test_stepwise_ignores_noise_and_may_select_nothing():
    noise = np.random.default_rng(1).normal(size=(150, 2))
    model = QDA(stepwise=True).fit(np.hstack([noise, X]), Y)
    assert model.selected_.tolist() == [2, 3, 4, 5]
    assert_allclose(model.predict_proba(np.hstack([noise, X])), QDA().fit(X, Y).predict_proba(X))
    for estimator in LDA, QDA:
        model = estimator(stepwise=True, priors=[1, 2, 1]).fit(noise, Y)
        assert_allclose(model.predict_proba(noise), np.tile([0.25, 0.5, 0.25], (150, 1)))
        assert "0 of 2 features" in model.summary()


@pytest.mark.parametrize("estimator", [LDA(), QDA(), Fisher(target=2)])
def test_incomplete_rows_are_scored_on_the_marginal_and_not_fitted(estimator):
    holed = X.copy()
    holed[::7, 2], holed[0] = np.nan, np.nan
    complete = ~np.isnan(holed[:, 2])
    fewer = clone(estimator).fit(X[complete][:, [0, 1, 3]], Y[complete])
    scores = clone(estimator).fit(holed, Y).decision_function(holed)
    assert_allclose(scores[7::7], fewer.decision_function(X[7::7, [0, 1, 3]]), atol=1e-10)
    assert np.isfinite(scores).all()
    masked = np.ma.array(X, mask=np.isnan(holed))
    assert_array_equal(clone(estimator).fit(masked, Y).decision_function(masked), scores)


def test_distances_and_typicality():
    model, shift = QDA().fit(X, Y), X - X[50:100].mean(axis=0)
    distances = (shift @ np.linalg.inv(np.cov(X[50:100].T)) * shift).sum(axis=1)
    assert_allclose(model.mahalanobis_squared(X)[:, 1], distances)
    expected = stats.f.sf(distances * 50 * 46 / (4 * (50**2 - 1)), 4, 46)
    for each in model, LDA(shrinkage=0.5, covariance="mle").fit(X, Y):
        assert_allclose(each.typicality(X)[:, 1], expected, rtol=1e-6)


def test_uncertainties_are_deconvolved_and_scored():
    random, y = np.random.default_rng(0), np.arange(6000) % 2
    sigma = random.choice([0.2, 3.0], (6000, 2))
    x = random.normal(size=(6000, 2)) + 4 * y[:, None] + sigma * random.normal(size=(6000, 2))
    model = QDA().fit(x, y, uncertainties=sigma)
    assert_allclose(model.covariance_, [np.eye(2)] * 2, atol=0.12)
    outside = model.typicality(x, sigma)[np.arange(6000), y] < 0.01
    assert 0.005 < outside.mean() < 0.02
    assert (model.predict(x, sigma) != y).mean() < 0.8 * (QDA().fit(x, y).predict(x) != y).mean()
    assert_allclose(QDA().fit(x, y, None, 0 * x).covariance_, QDA().fit(x, y).covariance_)


def test_a_robust_fit_ignores_gross_outliers_but_keeps_their_share_of_the_prior():
    x, y = clouds(0, (500, 500))
    clean, spoilt = QDA().fit(x, y), x.copy()
    spoilt[np.flatnonzero(y == 0)[:50]] += 40
    model = QDA(robust=True).fit(spoilt, y)
    assert_allclose(model.covariance_, clean.covariance_, atol=0.2)
    assert_allclose(model.priors_, 0.5)


@pytest.mark.parametrize("key", ["RA", 0])
def test_a_cluster_at_zero_is_found_as_well_as_one_at_180(key):
    random, y = np.random.default_rng(0), np.arange(2000) < 100
    ra = np.where(y, random.normal(180, 3, 2000), random.uniform(0, 360, 2000))
    middle = pl.DataFrame({"RA": ra, "pm": random.normal(size=2000) + y})
    edge = middle.with_columns(RA=(pl.col("RA") + 180) % 360)
    found = QDA(angles={key: 360}).fit(edge, y).predict(edge)
    assert (found != QDA().fit(middle, y).predict(middle)).sum() <= 2
    assert found[y].sum() > 2 * QDA().fit(edge, y).predict(edge)[y].sum() + 30
    with pytest.raises(MvpipeError, match='Did you mean "RA"'):
        QDA(angles={"ra": 360}).fit(edge, y)


def test_fisher_on_iris():
    model = Fisher().fit(X[:100], SPECIES[:100])
    assert_allclose(model.coef_ / -model.coef_[0], [-1, -5.9038, 7.1300, 10.1037], atol=5e-5)
    assert model.transform(X[:100]).mean() == pytest.approx(0, abs=1e-10)
    flipped = Fisher(target="setosa").fit(X[:100], SPECIES[:100])
    assert_allclose(flipped.transform(X), -model.transform(X))
    assert roc_auc_score(SPECIES[:100], flipped.decision_function(X[:100])) == 1
    assert flipped.score(X[:100], SPECIES[:100]) == 1


def test_fisher_sets_a_target_against_the_rest():
    model = Fisher(target="virginica", cut=1.0).fit(X, SPECIES)
    assert_allclose(model.coef_, Fisher().fit(X, Y == 2).coef_)
    assert_array_equal(model.predict(X), X @ model.coef_ + model.intercept_ > 1)
    assert model.score(X, SPECIES) == np.mean(model.predict(X) == (Y == 2))
    with pytest.raises(MvpipeError, match='Did you mean "virginica"'):
        Fisher(target="virginia").fit(X, SPECIES)


@pytest.mark.parametrize("kept", [None, 2, 0.95])
@pytest.mark.parametrize("scale", [False, True])
def test_pca_matches_scikit_learn(kept, scale):
    scaled = X / X.std(axis=0, ddof=1) if scale else X
    model, peer = PCA(kept, scale=scale).fit(X), decomposition.PCA(kept).fit(scaled)
    for name in "components_", "explained_variance_", "explained_variance_ratio_":
        assert_allclose(getattr(model, name), getattr(peer, name))
    scores = model.transform(X)
    assert_allclose(scores, peer.transform(scaled), atol=1e-10)
    assert_allclose(model.inverse_transform(scores) * scaled / X, peer.inverse_transform(scores))


@pytest.mark.parametrize("offset", [0, 3, 1e3, 1e8])
def test_pca_is_right_at_any_offset(offset):
    x = clouds(0, (150_000,))[0] + offset
    expected = np.linalg.eigvalsh(np.cov((x - offset).T))[::-1]
    assert_allclose(PCA().fit(x).explained_variance_, expected, rtol=1e-11)


@pytest.mark.parametrize("kept", [0, 5, 1.5, "mle"])
def test_pca_refuses_a_count_that_it_cannot_give(kept):
    with pytest.raises(MvpipeError, match="n_components"):
        PCA(kept).fit(X)


def test_a_partly_labelled_table_streams_and_scores():
    x, codes = load_iris(return_X_y=True)
    y = pl.Series(np.array(list("abc"))[codes]).scatter(np.arange(60, 90), None)
    whole, streamed, known = QDA().fit(x, y), QDA(), y.is_not_null().to_numpy()
    for start in range(0, 150, 30):
        streamed.partial_fit(x[start : start + 30], y[start : start + 30], classes=y.unique())
    assert_allclose(streamed.covariance_, whole.covariance_)
    assert whole.score(x, y) == np.mean(whole.predict(x[known]) == y.drop_nulls().to_numpy())
    fisher = Fisher(target="b").fit(x, y)
    assert fisher.score(x, y) == fisher.score(x[known], y.drop_nulls())
    with pytest.raises(ValueError, match="Mix of label"):
        whole.score(x, codes)
