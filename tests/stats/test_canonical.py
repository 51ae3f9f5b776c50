import numpy as np
from numpy.testing import assert_allclose
from populations import classes, iris, mean_and_covariance, signed_weights
from scipy.linalg import eigh
from statsmodels.multivariate.cancorr import CanCorr

from mvpipe.stats.canonical import Canonical
from mvpipe.stats.dataset import Dataset


def canonical(*arguments):
    data = Dataset.of(*arguments)
    return Canonical.of(data.moments, data.features)


def test_known_answers_for_iris():
    axes = canonical(*iris())
    assert_allclose(axes.correlations, [0.984821, 0.471197], atol=5e-7)
    assert_allclose(axes.raw[:, 0], [-0.829378, -1.534473, 2.201212, 2.810460], atol=5e-7)
    assert round(axes.shares[0], 6) == 0.991213


def test_correlations_are_those_with_the_class_indicators():
    x, y = classes([20] * 5, p=3)
    assert_allclose(canonical(x, y).correlations, CanCorr(np.eye(5)[y, 1:], x).cancorr)


def test_coefficients_describe_the_scores():
    x, y = classes(p=4)
    axes = canonical(x, y)
    both = np.column_stack([x, axes.transform(x)])
    means = np.array([both[y == k].mean(axis=0) for k in range(3)])
    within = np.cov((both - means[y]).T, ddof=3)
    assert_allclose(within[4:, 4:], np.eye(2), atol=1e-12)
    assert_allclose(axes.centroids, means[:, 4:])
    assert_allclose(axes.structure, np.corrcoef((both - means[y]).T)[:4, 4:])
    assert_allclose(axes.standardised, axes.raw * np.sqrt(within.diagonal()[:4, None]))


def test_signed_weights_give_the_generalised_eigenvalues():
    x, y = classes()
    weights = signed_weights(len(x))
    means = np.array([mean_and_covariance(x[y == k], weights[y == k])[0] for k in range(3)])
    within, between = (
        (weights * d.T) @ d for d in (x - means[y], means[y] - np.average(x, 0, weights))
    )
    assert_allclose(canonical(x, y, weights).eigenvalues, eigh(between, within)[0][:0:-1])
