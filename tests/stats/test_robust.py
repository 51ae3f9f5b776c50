import numpy as np
import pytest
from numpy.testing import assert_allclose
from populations import signed_weights

from mvpipe.errors import MvpipeError
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.rows import Rows
from mvpipe.stats.training import Training
from mvpipe.stats.typicality import Shells


def fit(x, weights=None, robust=True):
    return Training.of(Dataset.of(x, None, weights), 0, robust=robust, folded=False).moments(0)


def share_outside(moments, points, level):
    shells = Shells.of(moments, np.arange(points.shape[1]))
    return np.mean(shells.typicality(shells.measure(Rows.unlabelled(points)), 0) < 1 - level)


@pytest.mark.parametrize("spread", [0.1, 20])
@pytest.mark.parametrize("weighted", [False, True])
def test_gross_outliers_leave_the_fit_near_the_clean_one(spread, weighted):
    random = np.random.default_rng(0)
    x = random.normal(size=(500, 4))
    x[:50] = random.normal(8, spread, (50, 4))
    weights = signed_weights(500) if weighted else np.ones(500)
    clean, robust = fit(x[50:], weights[50:], robust=False), fit(x, weights)
    assert_allclose(robust.mean, clean.mean, atol=0.02)
    assert_allclose(robust.covariance(), clean.covariance(), atol=0.04)
    assert fit(x, weights, robust=False).covariance()[0, 0, 0] > 5


@pytest.mark.parametrize(("p", "share"), [(2, 0.2), (10, 0.2), (20, 0.1)])
def test_a_tight_clump_cannot_mask_itself(p, share):
    random = np.random.default_rng(0)
    x = random.normal(size=(1000, p))
    x[: int(1000 * share)] = random.normal(5, 0.3, (int(1000 * share), p))
    x = x @ (np.eye(p) + 0.2 * random.normal(size=(p, p)))
    assert fit(x).count[0] == pytest.approx(1000 * (1 - share), abs=5)


def test_thirty_clean_rows_keep_their_coverage():
    random = np.random.default_rng(0)
    fits = [fit(random.normal(size=(30, 4))) for _ in range(200)]
    new = random.normal(size=(3000, 4))
    assert np.mean([share_outside(f, new, 0.99) for f in fits]) == pytest.approx(0.01, abs=0.006)
    assert np.mean([share_outside(f, new, 0.999) for f in fits]) < 0.003


def test_a_large_clean_class_keeps_its_variance_and_coverage():
    random = np.random.default_rng(0)
    x, new = random.normal(size=(2, 200_000, 2))
    robust = fit(x)
    assert robust.count[0] == pytest.approx(0.999 * len(x), abs=70)
    assert_allclose(robust.covariance()[0], np.cov(x.T), atol=0.002)
    assert share_outside(robust, new, 0.99) == pytest.approx(0.01, abs=0.001)


def test_units_do_not_matter():
    x = np.random.default_rng(0).standard_t(2, (200, 3))
    assert fit(x * [1e-8, 1, 1e8] + [0, 1e6, 0]).count == fit(x).count < 200


def test_a_class_too_small_or_flat_to_judge_keeps_every_row():
    x = np.random.default_rng(0).normal(size=(100, 3))
    assert fit(x[:6]).count == 6
    assert fit(np.column_stack([x, np.arange(100) < 10])).count == 100


def test_too_many_features_are_refused():
    with pytest.raises(MvpipeError, match="at most 50 features"):
        fit(np.random.default_rng(0).normal(size=(200, 51)))
