import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from populations import signed_weights
from scipy import stats
from sklearn.metrics import roc_auc_score

from mvpipe.stats.curves import BINS, EDGES, Curve, ScoreCounts
from mvpipe.stats.rows import Rows


def counted(score, label, weights=None, mix=(1, 1)):
    rows = Rows(np.empty((len(label), 0)), np.array(label), range(len(label)), weights)
    return ScoreCounts.of(rows, np.array(score), 0, np.array(mix, float))


def two_normals(n, seed=0):
    """The target, class 0, scores N(2, 1) and the rest N(0, 1)."""
    label = np.arange(n) % 2
    return np.random.default_rng(seed).normal(2 - 2 * label), label


@given(st.floats(allow_nan=False) | st.sampled_from(EDGES.tolist()))
def test_a_score_lands_between_its_edges(score):
    (cell,) = np.flatnonzero(counted([score], [0]).weights[0])
    assert EDGES[cell] <= score + 1e-16
    assert score - 1e-16 < EDGES[cell + 1] or cell == BINS - 1


def test_no_cut_selects_a_row_without_a_score():
    counts = counted([np.nan, -np.nan, 5], [0, 1, -1])
    assert counts.weights[:, 0].tolist() == counts.weights.sum(axis=1).tolist() == [1, 1]


def test_auc_agrees_with_scikit_learn_ties_included():
    score, label = two_normals(2000)
    weights = np.abs(signed_weights(2000))
    for values in score, score.round():
        expected = roc_auc_score(label == 0, values, sample_weight=weights)
        assert Curve.of(counted(values, label, weights)).auc == pytest.approx(expected, abs=2e-5)


def test_the_error_of_the_auc_is_its_spread():
    curves = [Curve.of(counted(*two_normals(200, seed))) for seed in range(200)]
    errors = [curve.auc_error for curve in curves]
    assert np.mean(errors) == pytest.approx(np.std([curve.auc for curve in curves]), rel=0.15)


@pytest.mark.parametrize("goal", ["purity", "efficiency"])
def test_a_cut_selects_what_it_says_under_signed_weights_and_priors(goal):
    score, label = two_normals(3000)
    weights = signed_weights(3000, 1)
    point = Curve.of(counted(score, label, weights, (1, 3))).cut_for(goal, 0.9)
    mixed = weights * (1 + 2 * label)

    def achieved(cut):
        found, false = np.bincount(label, mixed * (score >= cut))
        return {"efficiency": found / mixed[label == 0].sum(), "purity": found / (found + false)}

    assert achieved(point.cut) == pytest.approx({k: getattr(point, k) for k in achieved(0)})
    assert 0.9 <= achieved(point.cut)[goal] < 0.905
    assert achieved(point.cut + (0.05 if goal == "efficiency" else -0.05))[goal] < 0.9


@pytest.mark.parametrize("weighted", [False, True])
def test_the_sure_cut_holds_where_the_tuned_one_misses_half_the_time(weighted):
    def truth(cut):
        target, rest = stats.norm.sf([cut - 2, cut])
        return {"efficiency": target, "purity": target / (target + rest)}

    held, covered = [], []
    for seed in range(150):
        weights = np.random.default_rng([1, seed]).uniform(-0.2, 1, 1200) if weighted else None
        counts = counted(*two_normals(1200, seed), weights)
        scale = counts.weights.sum(axis=1, keepdims=True)
        curve = Curve.of(ScoreCounts(counts.weights / scale, counts.squares / scale**2))
        points = [(g, curve.cut_for(g, 0.9, surely=s)) for s in (False, True) for g in truth(0)]
        held.append([truth(point.cut)[goal] >= 0.9 for goal, point in points])
        point = curve.point(int(np.argmax(curve.cuts < 1)))
        low, high = point.purity_interval
        covered.append(low < truth(point.cut)["purity"] < high)
    tuned, sure = np.mean(held, axis=0).reshape(2, 2)
    assert_allclose(tuned, 0.5, atol=0.15)
    assert sure.min() > 0.92
    assert np.mean(covered) > 0.92


def test_too_few_rows_give_no_sure_cut():
    curve = Curve.of(counted(np.arange(40.0), np.arange(40) < 20))
    assert curve.cut_for("purity", 0.95).efficiency == 1
    assert curve.cut_for("purity", 0.95, surely=True) is None
    assert curve.cut_for("efficiency", 0.95, surely=True) is None


def test_histograms_are_numpys():
    score, label = two_normals(2000)
    weights = signed_weights(2000)
    counts = counted(score, label, weights)
    edges = EDGES[np.linspace(*counts.span(), 12).astype(int)]
    shares, errors = counts.histogram(edges)
    own, total = label == 0, weights[label == 0].sum()
    heights, squares = (
        np.histogram(score[own].clip(*edges[[0, -1]]), edges, weights=w[own])[0]
        for w in (weights, weights**2)
    )
    assert_allclose(shares[0], heights / total, atol=1e-12)
    assert_allclose(errors[0], np.sqrt(np.abs(squares)) / total, atol=1e-7)
    assert_allclose(shares.sum(axis=1), 1)


def test_the_sure_cut_holds_under_weights_with_a_long_tail():
    missed = []
    for seed in range(300):
        random, label = np.random.default_rng(seed), np.repeat([0, 1], [400, 1500])
        weights = random.lognormal(size=1900)
        counts = counted(
            random.normal(3 - 3 * label), label, weights, [1, 4] / np.bincount(label, weights)
        )
        if point := Curve.of(counts).cut_for("purity", 0.95, surely=True):
            target, rest = stats.norm.sf([point.cut - 3, point.cut])
            missed.append(target / (target + 4 * rest) < 0.95)
    assert len(missed) > 100
    assert sum(missed) < 0.065 * 300


def test_negative_weights_give_no_purity_above_one():
    curve = Curve.of(counted([3, 2, 2, 0], [0, 0, 1, 1], np.array([1, 1, -0.1, 5])))
    assert curve.cut_for("purity", 0.95).purity == 1
