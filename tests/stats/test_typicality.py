import numpy as np
import pytest
from numpy.testing import assert_allclose
from populations import classes, mean_and_covariance, signed_weights
from scipy import stats

from mvpipe.stats.dataset import Dataset
from mvpipe.stats.rows import Rows
from mvpipe.stats.typicality import Shells, shell_radius_squared, typicality


def by_scipy(distance_squared, n, p):
    return stats.f.sf(distance_squared * n * (n - p) / (p * (n**2 - 1)), p, n - p)


def by_refitting(x, weights, point):
    mean, covariance = mean_and_covariance(x, weights)
    distance = (point - mean) @ np.linalg.solve(covariance, point - mean)
    return by_scipy(distance, weights.sum() ** 2 / (weights @ weights), len(point))


@pytest.mark.parametrize(
    ("n", "p"),
    [(1.00001, 1), (2, 1), (5.01, 5), (6, 5), (15, 5), (114, 4), (1e4, 2), (1e7, 10), (5000, 1000)],
)
def test_the_table_follows_the_f_distribution(n, p):
    distances = np.append(0, np.geomspace(1e-6, 1e12, 4000))
    exact, ours = by_scipy(distances, n, p), typicality(distances, n, p)
    assert_allclose(ours[exact > 1e-250], exact[exact > 1e-250], rtol=1e-6)
    assert (ours[exact <= 1e-250] < 2e-250).all()


def test_the_shell_lies_at_its_level():
    assert by_scipy(shell_radius_squared(0.99, 15, 5), 15, 5) == pytest.approx(0.01)


def test_small_classes_keep_their_coverage_where_the_chi_square_cut_does_not():
    random, values, distances = np.random.default_rng(0), [], []
    for _ in range(600):
        shells = Shells.of(Dataset.of(random.normal(size=(15, 5))).moments, np.arange(5))
        measures = shells.measure(Rows.unlabelled(random.normal(size=(100, 5))))
        values.append(shells.typicality(measures, 0))
        distances.append(measures.distance_squared[0])
    assert np.mean(np.array(values) < 0.01) == pytest.approx(0.01, abs=0.003)
    assert np.mean(np.array(distances) > stats.chi2.ppf(0.99, 5)) == pytest.approx(0.17, abs=0.015)


@pytest.mark.parametrize("weighted", [False, True])
def test_leave_one_out_equals_refits(weighted):
    x, y = classes([25, 14])
    weights = signed_weights(len(x)) if weighted else np.ones(len(x))
    data = Dataset.of(x, y, weights if weighted else None)
    shells = Shells.of(data.moments, np.arange(3))
    others = (y == y[:, None]) & ~np.eye(len(x), dtype=bool)
    refits = [by_refitting(x[k], weights[k], point) for k, point in zip(others, x, strict=True)]
    ours = shells.leave_one_out(data.moments, data.rows, shells.measure(data.rows))
    assert_allclose(ours, refits, rtol=1e-6)


def test_a_large_weighted_class_equals_refits_too():
    x, weights = classes([60_000])[0], signed_weights(60_000)
    x[0] += 8
    weights[1] = 40
    data = Dataset.of(x, None, weights)
    shells = Shells.of(data.moments, np.arange(3))
    ours = shells.leave_one_out(data.moments, data.rows, shells.measure(data.rows))
    refits = [by_refitting(np.delete(x, i, 0), np.delete(weights, i), x[i]) for i in range(8)]
    assert_allclose(ours[:8], refits, rtol=1e-6)


def test_an_incomplete_row_uses_its_own_number_of_features():
    x = classes([20])[0]
    shells = Shells.of(Dataset.of(x).moments, np.arange(3))
    points = np.array([[1, 2, 3], [1, np.nan, 3], [np.nan, 2, np.nan], [np.nan] * 3])
    ours = shells.typicality(shells.measure(Rows.unlabelled(points)), 0)
    has = ~np.isnan(points)
    refits = [by_refitting(x[:, has[i]], np.ones(20), points[i, has[i]]) for i in range(3)]
    assert_allclose(ours, [*refits, np.nan], rtol=1e-6)


def test_classes_without_a_covariance_have_no_shell():
    data = Dataset.of(*classes([3, 4, 20]))
    shells = Shells.of(data.moments, np.arange(3))
    assert shells.kept.tolist() == [1, 2]
    values = shells.leave_one_out(data.moments, data.rows, shells.measure(data.rows))
    assert (np.isnan(values) == (data.rows.label < 2)).all()
