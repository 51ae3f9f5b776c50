import numpy as np
import pytest
from numpy.testing import assert_allclose
from populations import classes, signed_weights, studied
from scipy import optimize, stats

from mvpipe.errors import MvpipeError
from mvpipe.stats.gaussian import Gaussian
from mvpipe.stats.rows import Rows

TRUTH = Gaussian([5, -20, 100], [[1, 0.5, 0], [0.5, 2, -0.4], [0, -0.4, 0.5]])


def observed(n, seed=0, scale=1.0):
    """Rows of TRUTH as seen through uneven, correlated errors, and those errors' covariances."""
    random = np.random.default_rng(seed)
    roots = (np.eye(3) + 0.4 * random.normal(size=(n, 3, 3))) * random.lognormal(0, 0.8, (n, 1, 1))
    roots *= scale
    return TRUTH.sample(n, random) + (roots @ random.normal(size=(n, 3, 1)))[
        ..., 0
    ], roots @ roots.mT


def test_the_true_spread_is_recovered():
    x, noise = observed(8000)
    fit = Gaussian.fit(x, uncertainties=noise)
    assert_allclose(fit.mean, TRUTH.mean, atol=0.05)
    assert_allclose(fit.covariance, TRUTH.covariance, atol=0.1)
    assert Gaussian.fit(x).covariance[2, 2] > 4


@pytest.mark.parametrize("weighted", [False, True])
def test_the_fit_maximises_the_likelihood(weighted):
    x, noise = observed(200)
    weights = signed_weights(200) if weighted else np.ones(200)

    def unpack(values):
        root = np.zeros((3, 3))
        root[np.tril_indices(3)] = values[3:]
        return values[:3], root @ root.T

    def loss(values):
        mean, covariance = unpack(values)
        total, d = covariance + noise, (x - mean)[..., None]
        return weights @ (np.linalg.slogdet(total)[1] + (d.mT @ np.linalg.solve(total, d)).ravel())

    mean, covariance = unpack(optimize.minimize(loss, [*TRUTH.mean, 1, 0, 1, 0, 0, 1]).x)
    fit = Gaussian.fit(x, uncertainties=noise, sample_weight=weights, covariance="mle")
    assert_allclose(fit.mean, mean, atol=2e-3)
    assert_allclose(fit.covariance, covariance, atol=2e-3)


def test_one_noisy_member_in_a_hundred_is_outside_the_shell():
    x, noise = observed(1500)
    data, study = studied(x, None, uncertainties=noise)
    assert np.mean(study.examine(data.ranked).typicality < 0.01) == pytest.approx(0.01, abs=0.006)
    shells, (new, errors) = study.fits.shells, observed(20_000, seed=1)
    knowing, ignoring = (
        shells.typicality(shells.measure(Rows.unlabelled(new, c)), 0) for c in (errors, None)
    )
    assert np.mean(knowing < 0.01) == pytest.approx(0.01, abs=0.004)
    assert np.mean(ignoring < 0.01) > 0.3


@pytest.mark.parametrize("covariance", ["unbiased", "mle"])
@pytest.mark.parametrize("error", [0, 1e-9])
def test_without_errors_it_is_the_plain_fit(covariance, error):
    x, y = classes()
    (data, plain), (noisy, deconvolved) = (
        studied(x, y, covariance=covariance, uncertainties=errors)
        for errors in (None, np.full(x.shape, error))
    )
    for kind in "lda", "qda":
        ours = deconvolved.examine(noisy.ranked).scores.verdicts[kind].decision.log_posterior
        expected = plain.examine(data.ranked).scores.verdicts[kind].decision.log_posterior
        assert_allclose(ours, expected, rtol=1e-6, atol=1e-6)


def test_each_row_is_scored_under_its_own_total_covariance():
    x, noise = observed(100)
    shells = studied(x, None, uncertainties=noise)[1].fits.shells
    x[0, 1] = np.nan
    density = shells.measure(Rows.unlabelled(x, noise)).log_density[0]
    for i, has in enumerate(~np.isnan(x[:3])):
        total = (shells.normals.covariances[0] + noise[i])[np.ix_(has, has)]
        expected = stats.multivariate_normal(shells.normals.means[0, has], total).logpdf(x[i, has])
        assert density[i] == pytest.approx(expected)


def test_errors_that_explain_all_the_spread_leave_almost_none():
    x = np.random.default_rng(0).normal(size=(500, 3))
    fit = Gaussian.fit(x, uncertainties=np.full(x.shape, 1.2))
    assert 0 < fit.covariance.diagonal().max() < 1e-3


def test_a_few_enormous_errors_do_not_hide_the_spread():
    random = np.random.default_rng(0)
    errors = np.where(np.arange(1000) < 5, 1e6, 0.5)[:, None] * np.ones(3)
    x = TRUTH.sample(1000, random) + random.normal(0, errors)
    fit, without = (Gaussian.fit(x[i:], uncertainties=errors[i:]) for i in (0, 5))
    assert_allclose(fit.covariance, without.covariance, atol=0.005)


def test_robust_fits_drop_outliers_but_not_rows_that_are_merely_noisy():
    x, noise = observed(3000)
    x[:300] += 60
    fit = Gaussian.fit(x, uncertainties=noise, robust=True)
    assert_allclose(fit.covariance, TRUTH.covariance, atol=0.15)


def test_too_many_features_are_refused():
    x = np.random.default_rng(0).normal(size=(100, 21))
    with pytest.raises(MvpipeError, match="at most 20 features"):
        Gaussian.fit(x, uncertainties=np.ones(x.shape))
