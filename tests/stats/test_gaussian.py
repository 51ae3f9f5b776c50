import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from populations import classes, iris, mean_and_covariance, signed_weights
from scipy import stats

from mvpipe.errors import MvpipeError
from mvpipe.stats.gaussian import Gaussian

X = classes([200], p=4)[0]
FIT = Gaussian.fit(X)


@pytest.mark.parametrize(
    ("correlation", "to_3_1", "to_3_minus_1"),
    [(-0.8, 5, 9.444), (-0.5, 4, 9.333), (0, 5, 13), (0.5, 9.333, 25.333), (0.8, 22.778, 62.778)],
)
def test_known_distances(correlation, to_3_1, to_3_minus_1):
    normal = Gaussian([1, 2], [[1, correlation], [correlation, 1]])
    distances = normal.mahalanobis_squared([[3, 1], [3, -1]])
    assert_allclose(distances, [to_3_1, to_3_minus_1], atol=5e-4)


def test_a_singular_covariance_names_its_columns():
    with pytest.raises(MvpipeError, match="singular: height, thrice are linearly dependent"):
        Gaussian([0, 0], [[4, 12], [12, 36]], ["height", "thrice"])


def test_near_dependence_names_only_the_columns_involved():
    nearly = X[:, 0] + X[:, 2] + 1e-3 * np.random.default_rng(1).normal(size=len(X))
    assert Gaussian.fit(np.column_stack([X, nearly])).nearly_dependent() == ["x0", "x2", "x4"]
    assert FIT.nearly_dependent() == []


def test_divisors_and_signed_weights():
    assert_allclose(FIT.covariance, np.cov(X.T))
    assert_allclose(Gaussian.fit(X, covariance="mle").covariance, np.cov(X.T, ddof=0))
    weights = signed_weights(len(X))
    weighted = Gaussian.fit(X, sample_weight=1e6 * weights)
    mean, covariance = mean_and_covariance(X, weights)
    assert_allclose(weighted.mean, mean)
    assert_allclose(weighted.covariance, covariance)


def test_density_is_scipys_on_the_features_that_a_row_has():
    assert_allclose(FIT.logpdf(X), stats.multivariate_normal(FIT.mean, FIT.covariance).logpdf(X))
    kept = [0, 3]
    marginal = stats.multivariate_normal(FIT.mean[kept], FIT.covariance[np.ix_(kept, kept)])
    assert_allclose(FIT.logpdf([1, np.nan, np.nan, 2]), marginal.logpdf([1, 2]))
    assert_allclose(FIT.marginal(kept).logpdf([1, 2]), marginal.logpdf([1, 2]))


def test_regression_is_least_squares():
    fit = Gaussian.fit(X, covariance="mle")
    squares = sm.OLS(X[:, 1], sm.add_constant(X[:, [3, 0]])).fit()
    slopes, residual = fit.regression([3, 0])
    assert_allclose([residual.mean[0], *slopes[0]], squares.params)
    assert_allclose(residual.covariance[0, 0], squares.ssr / len(X))


def test_conditional_times_marginal_is_the_joint():
    conditional = FIT.conditional({"x2": X[0, 2], "x0": X[0, 0]})
    parts = conditional.logpdf(X[0, [1, 3]]) + FIT.marginal([0, 2]).logpdf(X[0, [0, 2]])
    assert_allclose(parts, FIT.logpdf(X[0]))
    assert conditional.features == ("x1", "x3")


def test_affine_map_is_the_fit_to_mapped_rows():
    a = np.array([[1, 2, 0, -1], [0, 1, 1, 1.0]])
    mapped, refit = FIT.affine(a, [5, 6]), Gaussian.fit(X @ a.T + [5, 6])
    assert_allclose(mapped.mean, refit.mean)
    assert_allclose(mapped.covariance, refit.covariance)


def test_whitening_and_angle():
    assert_allclose(np.cov(FIT.whiten(X).T), np.eye(4), atol=1e-12)
    gram = (X[:2] - FIT.mean) @ np.linalg.solve(FIT.covariance, (X[:2] - FIT.mean).T)
    assert_allclose(np.cos(FIT.angle(X[0], X[1])), gram[0, 1] / np.sqrt(gram[0, 0] * gram[1, 1]))


def test_samples_follow_the_normal():
    sample = FIT.sample(20_000, seed=0)
    assert_allclose(np.cov(sample.T), FIT.covariance, atol=0.06)
    assert stats.kstest(FIT.mahalanobis_squared(sample), stats.chi2(4).cdf).pvalue > 0.01


def test_ellipse_lies_at_the_quantile():
    outline = FIT.ellipse(0.9, [3, 1])
    assert_allclose(FIT.marginal([3, 1]).mahalanobis_squared(outline), stats.chi2.ppf(0.9, 2))


def test_frames_go_by_name():
    frame = iris()[0]
    normal = Gaussian.fit(frame)
    assert_allclose(normal.logpdf(frame.select(frame.columns[::-1])), normal.logpdf(frame))
    with pytest.raises(MvpipeError, match='no column "petal_width"'):
        normal.logpdf(frame.rename({"petal_width": "mass"}))
    assert_allclose(FIT.logpdf(pl.DataFrame(X, list("abcd"))), FIT.logpdf(X))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Gaussian([0, 0], [[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: Gaussian([0, 0], [[1, 0], [0, np.inf]]), "finite"),
        (lambda: Gaussian([0, 0], [[1, 2], [2, 1]]), "not positive definite"),
        (lambda: Gaussian([0, 0], np.eye(3)), "2 × 2"),
        (lambda: Gaussian.fit(X[:4]), "4 complete rows"),
        (lambda: Gaussian.fit(X, covariance="biased"), "neither"),
        (lambda: FIT.marginal([4]), "from 0 to 3"),
        (lambda: FIT.conditional({"x9": 1}), "no feature"),
        (lambda: FIT.conditional(dict.fromkeys(range(4), 0)), "left free"),
        (lambda: FIT.affine([[1, 2]]), "4 columns"),
        (lambda: FIT.logpdf([1, 2]), "4 features"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(MvpipeError, match=message):
        mistake()


def test_pandas_objects_go_by_name():
    frame = pl.DataFrame(X, list("abcd")).to_pandas()
    normal, row = Gaussian(frame.mean(), frame.cov(), frame.columns), frame.iloc[0, ::-1]
    assert_allclose(normal.mahalanobis_squared(row), FIT.mahalanobis_squared(X[0]))
    assert_allclose(normal.conditional(row[:1]).mean, FIT.conditional({3: X[0, 3]}).mean)
