import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from populations import signed_weights
from scipy import stats
from sklearn import metrics

from mvpipe.stats.confusion import Confusion, Share, guessing_risk, normal_theory_errors
from mvpipe.stats.curves import achieved
from mvpipe.stats.rows import Rows


def confusion(label, choice, weights=None, classes=3):
    rows = Rows(np.empty((len(label), 0)), np.array(label), range(len(label)), weights)
    return Confusion.of(rows, np.array(choice), classes)


def test_signed_weights_agree_with_scikit_learn():
    label, choice = np.random.default_rng(0).integers(3, size=(2, 300))
    weights = signed_weights(300)
    table = confusion(label, choice, weights)
    priors = np.bincount(label, weights) / weights.sum()
    assert_array_equal(table.matrix, metrics.confusion_matrix(label, choice))
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        label, choice, sample_weight=weights
    )
    rows = Rows(np.empty((300, 0)), label, range(300), weights)
    assert_allclose(
        [achieved(rows, choice == k, k, np.ones(3)).purity for k in range(3)], precision
    )
    assert_allclose(table.rates(priors, None).errors.value, 1 - recall)
    assert_allclose(table.rates(priors, None).overall, np.average(label != choice, weights=weights))


def test_undecided_rows_suffer_the_worst_loss_and_unfitted_rows_none():
    table = confusion([0, 0, 0, 0, 1, 1, -1], [0, 0, 1, -1, 1, 0, 1], classes=2)
    assert table.undecided.tolist() == [1, 0]
    rates = table.rates(np.array([0.2, 0.8]), np.array([[0, 10.0], [1, 0]]))
    assert rates.errors.value.tolist() == [0.5, 0.5]
    assert rates.overall == pytest.approx(0.2 * 5 + 0.8 * 0.5)


@pytest.mark.parametrize("wrong", [0, 1, 7, 20])
def test_intervals_are_clopper_pearson(wrong):
    rates = confusion([0] * 20 + [1], [1] * wrong + [0] * (21 - wrong), classes=2).rates(
        np.array([0.5, 0.5]), None
    )
    low, high = rates.errors.bounds()
    assert_allclose([low[0], high[0]], stats.binomtest(wrong, 20).proportion_ci(), atol=1e-9)


def test_weighted_intervals_cover():
    random = np.random.default_rng(0)
    weights = random.exponential(size=(2000, 150)) - 0.1
    hit = random.random(weights.shape) < 0.2
    sums = (weights * hit, weights**2 * hit, weights, weights**2)
    low, high = Share.of(*(values.sum(axis=1) for values in sums)).bounds()
    assert 0.94 < np.mean((low < 0.2) & (high > 0.2)) < 0.985


def test_the_overall_interval_covers():
    random, priors, covered = np.random.default_rng(0), np.array([0.7, 0.3]), []
    for a, b in random.binomial([80, 25], [0.1, 0.3], (500, 2)):
        counts = np.array([[80 - a, a, 0], [b, 25 - b, 0]])
        low, high = Confusion(counts, counts, counts).rates(priors, None).overall_bounds()
        covered.append(low < priors @ [0.1, 0.3] < high)
    assert 0.94 < np.mean(covered) < 0.995


def test_guessing_takes_the_cheapest_class():
    priors = np.array([0.9, 0.1])
    assert guessing_risk(priors, None) == pytest.approx(0.1)
    assert guessing_risk(priors, np.array([[0, 1], [100.0, 0]])) == pytest.approx(0.9)


@pytest.mark.parametrize(("first", "known"), [(114 / 2719, 0.041296), (0.5, 0.255743)])
def test_known_normal_theory_errors(first, known):
    priors = np.array([first, 1 - first])
    assert priors @ normal_theory_errors(1.724110, priors, None) == pytest.approx(known, abs=5e-7)


def test_normal_theory_errors_follow_the_costs():
    priors, costs = np.array([0.3, 0.7]), np.array([[0, 5.0], [1, 0]])
    cut = 1 + np.log(0.3 * 5 / 0.7) / 2  # where N(0, 1) and N(2, 1) cost the same
    expected = stats.norm.sf(cut), stats.norm.cdf(cut - 2)
    assert_allclose(normal_theory_errors(4, priors, costs), expected)
