import numpy as np
import pytest
import refitting
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from refitting import clouds, weights
from scipy.stats import multivariate_normal
from sklearn.covariance import OAS
from sklearn.datasets import load_iris

from mvpipe.errors import MvpipeError, NotEstimableError
from mvpipe.stats.covariance import oas, shrink
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.decision import bayes, first_largest
from mvpipe.stats.discriminant import KINDS, Discriminant, Recipe
from mvpipe.stats.jackknife import leave_one_out
from mvpipe.stats.normals import Normals
from mvpipe.stats.pca import Components
from mvpipe.stats.rows import Rows

seeds, kinds = st.integers(0, 10**6), st.sampled_from(KINDS)
IRIS = load_iris(return_X_y=True)


def fit(kind, x, y, w=None, **settings):
    data = Dataset.of(x, y, w)
    return Recipe.of(data.names, data.features, data.moments, **settings).fit(kind, data.moments)


def judge(model, x):
    return model.judge(Rows.unlabelled(np.asarray(x, float)))


def jackknife(kind, x, y, w=None, **settings):
    data, model = Dataset.of(x, y, w), fit(kind, x, y, w, **settings)
    rows, divisor = model.view(data.rows), settings.get("covariance", "unbiased")
    moments, measures = data.moments[model.kept], model.normals.measure(rows)
    likelihoods, estimable = leave_one_out(model.normals, moments, divisor, rows, measures)
    return model, model.decide(likelihoods), estimable


@pytest.mark.parametrize(("divisor", "expected"), [("unbiased", 0.880797), ("mle", 0.982014)])
def test_lda_on_four_points(divisor, expected):
    model = fit("lda", [[0], [2], [4], [6]], list("AABB"), covariance=divisor)
    assert judge(model, [[2]]).posterior[0, 0] == pytest.approx(expected, abs=5e-7)


def test_qda_has_two_boundaries_in_one_dimension():
    normals = Normals(np.array([[0.0], [2]]), np.array([[[1.0]], [[9]]]))
    model = Discriminant(normals, np.arange(2), np.arange(1), np.full(2, 0.5), None)
    x = [[-1.991948], [-1.991946], [1.491946], [1.491948]]
    assert judge(model, x).choice.tolist() == [1, 0, 0, 1]


def test_iris_row_71():
    posterior = judge(fit("lda", *IRIS), IRIS[0]).posterior[:, 70]
    assert posterior[0] == pytest.approx(7.4e-28, abs=5e-30)
    assert_allclose(posterior[1:], [0.253228, 0.746772], atol=5e-7)


def test_bayes_rule_on_a_table():
    table = [[0.25, 0.25, 0.45, 0.05], [0.4, 0.05, 0.05, 0.5]]
    decision = bayes(table, [0.8, 0.2])
    assert_allclose(decision.posterior[0], [0.7143, 0.9524, 0.9730, 0.2857], atol=5e-5)
    assert decision.choice.tolist() == [0, 0, 0, 1]
    assert bayes(table, [0.8, 0.2], [[0, 1], [3, 0]]).choice.tolist() == [1, 0, 0, 1]
    assert bayes([0.25, 0.4], [0.8, 0.2]).posterior[0] == pytest.approx(5 / 7)
    assert bayes([[0, 1], [1, 1]]).choice.tolist() == [1, 0]


@pytest.mark.parametrize("classes", [2, 5, 200])
def test_ties_go_to_the_first_class(classes):
    values = np.random.default_rng(0).integers(0, 150, (classes, 3000)).astype(float)
    assert_array_equal(first_largest(values), values.argmax(axis=0))


@pytest.mark.parametrize("features", [1, 4, 60])
@pytest.mark.parametrize("kind", KINDS)
def test_densities_and_functions_match_scipy(kind, features):
    x, y = clouds(0, (200, 300, 150), features)
    model = fit(kind, x, y)
    means, covariances = refitting.fit(kind, x, y, 3)
    density = [multivariate_normal(m, c).logpdf(x) for m, c in zip(means, covariances, strict=True)]
    assert_allclose(model.normals.measure(Rows.unlabelled(x)).log_density, density, rtol=1e-8)
    functions = model.functions()
    scores = functions.constants[:, None] + functions.linear @ x.T
    if kind == "qda":
        scores += np.einsum("ni,kij,nj->kn", x, functions.quadratic, x)
    logs = judge(model, x).log_posterior
    assert_allclose(scores - scores[0], logs - logs[0], rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_row_is_scored_on_its_own_features_and_errors(kind, noisy):
    x, y = clouds(0)
    random, normals = np.random.default_rng(0), fit(kind, x, y).normals
    x[random.random(x.shape) < 0.3], x[0] = np.nan, np.nan
    roots = random.normal(size=(len(x), 3, 3)) * noisy
    noise = roots @ roots.mT
    measures = normals.measure(Rows.unlabelled(x, noise if noisy else None))
    for (k, i), density in np.ndenumerate(measures.log_density):
        has = ~np.isnan(x[i])
        covariance = (normals.covariances[k % len(normals.covariances)] + noise[i])[has][:, has]
        expected = has.any() and multivariate_normal.logpdf(
            x[i, has], normals.means[k, has], covariance
        )
        assert density == pytest.approx(float(expected))


@pytest.mark.parametrize("value", [np.inf, -np.inf])
@pytest.mark.parametrize("kind", KINDS)
def test_infinity_is_refused(kind, value):
    with pytest.raises(MvpipeError, match="infinite"):
        judge(fit(kind, *IRIS), [[1, 2, value, 3]])


@given(seeds, kinds, st.sampled_from([0, 1e8]))
def test_units_offsets_order_and_names_change_nothing(seed, kind, offset):
    x, y = clouds(seed)
    random = np.random.default_rng(seed)
    order, names = random.permutation(len(x)), np.array(["z", "m", "a"])
    moved = ((x + offset) * 10.0 ** random.integers(-12, 12, 3))[order]
    model, left_out, _ = jackknife(kind, x, y)
    other, other_left_out, _ = jackknife(kind, moved, names[y[order]])
    for ours, theirs in (judge(model, x), judge(other, moved)), (left_out, other_left_out):
        assert_allclose(
            theirs.posterior[::-1], ours.posterior[:, order], atol=1e-10 + offset / 1e13
        )


@given(seeds, kinds)
def test_whole_weights_equal_repeated_rows_under_mle(seed, kind):
    x, y = clouds(seed, (25, 30))
    times = np.random.default_rng(seed).integers(0, 4, len(x))
    weighted = fit(kind, x, y, times, covariance="mle")
    repeated = fit(kind, x.repeat(times, axis=0), y.repeat(times), covariance="mle")
    assert_allclose(judge(weighted, x).posterior, judge(repeated, x).posterior, atol=1e-10)


@given(seeds, kinds, st.sampled_from([1e-30, 1e30]))
def test_the_scale_of_weights_means_nothing(seed, kind, scale):
    x, y = clouds(seed)
    w = weights("positive", len(x), seed)
    expected = jackknife(kind, x, y, w)[1].posterior
    assert_allclose(jackknife(kind, x, y, w * scale)[1].posterior, expected, atol=1e-10)


@pytest.mark.parametrize("divisor", ["unbiased", "mle"])
@pytest.mark.parametrize("style", ["none", "positive", "signed"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_the_jackknife_equals_refits(seed, kind, style, divisor):
    smallest = [9, 4 if kind == "qda" else 1, 5 if kind == "qda" else 2][seed % 3]
    x, y = clouds(seed, (14, 20, smallest))
    w, costs = weights(style, len(x), seed), np.array([[0, 1, 5], [2, 0, 1], [9, 3, 0.5]])
    if w is not None and smallest < 9:
        w[y == 2] = np.abs(w[y == 2]) + 0.5
    model, decision, estimable = jackknife(kind, x, y, w, covariance=divisor, costs=costs)
    expected = refitting.jackknife(kind, x, y, model.priors, w, divisor)
    assert_array_equal(estimable, ~np.isnan(expected[:, 0]))
    assert estimable[y == 2].any() == (seed % 3 != 1)
    assert_allclose(decision.log_posterior.T[estimable], expected[estimable], rtol=1e-7, atol=1e-9)
    assert_array_equal(decision.choice[estimable], refitting.choose(expected[estimable], costs))


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_that_alone_gives_a_feature_spread_cannot_be_left_out(kind):
    x, y = clouds(0, (10, 10))
    alone = [np.flatnonzero(y == k)[0] for k in range(1 if kind == "lda" else 2)]
    x[:, 0] = np.isin(np.arange(20), alone)
    assert np.flatnonzero(~jackknife(kind, x, y)[2]).tolist() == sorted(alone)


def test_the_jackknife_holds_priors_fixed():
    x, y = np.array([[0], [2], [3.9], [5.1], [7], [9]]), [0, 0, 0, 1, 1, 1]
    assert jackknife("lda", x, y)[1].choice.tolist() == y


def test_what_cannot_be_fitted_is_named():
    x, y = clouds(0)
    with pytest.raises(NotEstimableError, match=r'class "0" is singular: x0, x3 are linearly'):
        fit("qda", np.column_stack([x, 3 * x[:, 0] + 1]), y)
    with pytest.raises(NotEstimableError, match="no spread in x3"):
        fit("lda", np.column_stack([x, y]), y)
    with pytest.raises(NotEstimableError, match="only one class"):
        fit("lda", x, y * 0)
    with pytest.raises(NotEstimableError, match='class "2" sum to -9'):
        fit("lda", x, y, np.where(y == 2, -1, 1))
    with pytest.raises(NotEstimableError, match="indefinite"):
        fit("qda", np.vstack([x, [99, 0, 0]]), [*y, 0], [1] * len(y) + [-1])


def test_qda_leaves_out_a_small_class_and_shrinkage_keeps_it():
    x, y = clouds(0, (20, 3, 20))
    assert fit("qda", x, y).kept.tolist() == [0, 2]
    assert fit("qda", x, y, shrinkage="auto").kept.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"priors": "flat"}, "neither"),
        ({"priors": [1, 2]}, "3 positive numbers"),
        ({"priors": {0: 1, 1: 1}}, 'class "2" has none'),
        ({"costs": {7: {0: 1}}}, 'no class "7"'),
        ({"costs": -np.ones((3, 3))}, "none negative"),
        ({"covariance": "biased"}, "neither"),
        ({"shrinkage": 2}, "from 0 to 1"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(MvpipeError, match=message):
        fit("lda", *IRIS, **settings)


@pytest.mark.parametrize(("rows", "features"), [(10, 30), (200, 5), (8, 2)])
def test_auto_shrinkage_is_oas_of_the_correlations(rows, features):
    x = clouds(0, (rows,), features)[0] * 10.0 ** np.linspace(-5, 5, features)
    reference, covariance = OAS().fit(x / x.std(axis=0)), np.cov(x.T, ddof=0)
    assert oas(covariance, np.array(rows)) == pytest.approx(reference.shrinkage_)
    expected = reference.covariance_ * np.outer(x.std(axis=0), x.std(axis=0))
    assert_allclose(shrink(covariance, "auto", np.array(rows)), expected)


@pytest.mark.parametrize("offset", [0, 1e8])
def test_iris_components(offset):
    components = Components.of(Dataset.of(IRIS[0] + offset).moments[0], scale=False)
    assert_allclose(components.variances, [4.228242, 0.242671, 0.078210, 0.023835], atol=5e-7)
    scores = components.transform(IRIS[0] + offset)
    assert_allclose(np.cov(scores.T), np.diag(components.variances), atol=1e-7)
    assert_array_equal(components.loadings.max(axis=1), np.abs(components.loadings).max(axis=1))
