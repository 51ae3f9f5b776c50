import numpy as np
import pytest
import refitting
from numpy.testing import assert_allclose, assert_array_equal
from refitting import clouds, weights
from scipy.stats import chisquare, poisson
from threadpoolctl import threadpool_limits

from mvpipe.errors import MvpipeError
from mvpipe.stats import bootstrap
from mvpipe.stats.bootstrap import OutOfBag, Resampling, refit, rule_632plus
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.discriminant import KINDS, Recipe
from mvpipe.stats.draws import POOL, Multipliers, folds, lots
from mvpipe.stats.ensemble import Ensemble
from mvpipe.stats.rows import Rows
from mvpipe.stats.terms import pack, quadratic_terms

COSTS = np.array([[0, 1, 5], [2, 0, 1], [9, 3, 0.5]])


def multipliers(rows, replicates, seed=0):
    draws = Multipliers(seed, replicates)
    return draws.values(draws.starts(Rows.unlabelled(np.empty((rows, 0)))), range(replicates))


def resample(kind, data, replicates, block, **settings):
    recipe = Recipe.of(data.names, data.features, data.moments, **settings)
    model, plan = recipe.fit(kind, data.moments), Resampling(data.moments.mean, replicates, 0)
    refits = {}
    for chunk in plan.chunks:
        sums = data.summarise(lambda rows, chunk=chunk: plan.sums(rows, chunk), block)
        refits[chunk] = refit(model, plan.moments(sums), recipe.covariance)
    regular = np.concatenate([flags for flags, _ in refits.values()])
    tally = sum(
        data.summarise(OutOfBag(model, ensemble, plan.multipliers, chunk, regular).tally, block)
        for chunk, (_, ensemble) in refits.items()
    )
    return model, tally, regular


@pytest.mark.parametrize(
    ("counts", "features"),
    [
        ((14, 20, 7), 3),
        ((4000, 3000, 2000), 2),
        ((3000, 3000, 25), 3),
        ((90, 80, 100), 25),
        ((220, 200, 240), 66),
    ],
)
@pytest.mark.parametrize(
    ("style", "divisor", "costs"),
    [("none", "unbiased", None), ("signed", "unbiased", COSTS), ("positive", "mle", None)],
)
@pytest.mark.parametrize("kind", KINDS)
def test_the_bootstrap_equals_refits(kind, style, divisor, costs, counts, features):
    x, y = clouds(1, counts, features, spacing=2 / features)
    w = weights(style, len(x), 0)
    data = Dataset.of(x, y, w)
    model, tally, regular = resample(kind, data, 20, 2000, covariance=divisor, costs=costs)
    drawn = multipliers(len(x), 20)
    expected, fitted = refitting.out_of_bag(kind, x, y, model.priors, drawn, w, divisor, costs)
    assert_array_equal(regular, fitted)
    assert_allclose(tally, expected, atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_chunks_blocks_threads_and_offsets_change_nothing(kind, monkeypatch):
    x, y = clouds(2, (60, 50, 2 if kind == "lda" else 6))
    x = x.round(3)
    with threadpool_limits(1):
        _, expected, regular = resample(kind, Dataset.of(x, y), 30, 1000)
    assert 0 < regular.sum() < 30
    for numbers, block, offset in (1, 1000, 0), (7 * 48, 13, 0), (2**23, 50, 1e8):
        monkeypatch.setattr(bootstrap, "CHUNK_NUMBERS", numbers)
        _, tally, flags = resample(kind, Dataset.of(x + offset, y), 30, block)
        assert_array_equal(flags, regular)
        assert_allclose(tally, expected, atol=1e-11)


@pytest.mark.parametrize("kind", KINDS)
def test_most_rows_of_a_large_catalog_are_scored_only_once(kind, monkeypatch):
    scored, score = [], Ensemble.log_likelihoods
    monkeypatch.setattr(
        Ensemble, "log_likelihoods", lambda *call: scored.append(len(call[1])) or score(*call)
    )
    resample(kind, Dataset.of(*clouds(0, (20_000, 20_000))), 20, 10_000)
    assert 0 < sum(scored) < 8000


def test_multipliers_are_poisson_and_uncorrelated():
    drawn = multipliers(20_000, 30)
    expected = np.append(poisson.pmf(range(5), 1), poisson.sf(4, 1)) * 20_000
    for column in drawn.T[:5].astype(int):
        assert chisquare(np.bincount(column.clip(max=5)), expected).pvalue > 1e-3
    assert np.abs(np.corrcoef(drawn.T) - np.eye(30)).max() < 0.05
    assert abs(np.corrcoef(drawn[1:].ravel(), drawn[:-1].ravel())[0, 1]) < 0.01
    assert abs(np.corrcoef(drawn.ravel(), multipliers(20_000, 30, 1).ravel())[0, 1]) < 0.01


def test_replicates_give_the_standard_error_of_a_mean():
    x = np.random.default_rng(0).normal(size=(200_000, 1))
    data = Dataset.of(x)
    plan = Resampling(data.moments.mean, 400, 0)
    means = plan.moments(plan.sums(data.rows, range(400))).mean
    assert means.std() * len(x) ** 0.5 == pytest.approx(1, abs=0.1)


def test_more_replicates_than_are_distinct_are_refused():
    with pytest.raises(MvpipeError, match="replicates"):
        Multipliers(0, POOL + 1)


def test_folds_are_stratified_and_draws_ignore_blocks():
    rows = Dataset.of(*clouds(0, (95, 31, 2))).ranked
    fold = folds(rows, 3)
    for k in range(3):
        assert np.ptp(np.bincount(fold[rows.label == k], minlength=10)) <= 1
        assert np.ptp(np.bincount(fold[rows.label == k] % 2, minlength=2)) <= 1
    for draw in folds, lots:
        assert_array_equal(np.concatenate([draw(b, 3) for b in rows.blocks(7)]), draw(rows, 3))
        assert (draw(rows, 4) != draw(rows, 3)).mean() > 0.5


@pytest.mark.parametrize(
    ("apparent", "out_of_bag", "no_information", "expected"),
    [
        (0.30, 0.20, 0.50, 0.2368),  # no overfitting: the plain .632 rule
        (0.0, 0.5, 0.5, 0.5),  # the nearest neighbour on noise
        (0.1, 0.3, 0.5, 0.1 + 0.2 * 0.632 / (1 - 0.368 / 2)),
        (0.0, 0.6, 0.5, 0.632 * 0.6 + 0.368 * 0.5),
        (0.5, 0.6, 0.4, 0.368 * 0.5 + 0.632 * 0.6),
    ],
)
def test_the_632_plus_rule(apparent, out_of_bag, no_information, expected):
    assert rule_632plus(apparent, out_of_bag, no_information) == pytest.approx(expected)


@pytest.mark.parametrize("size", [1, 5, 40])
def test_terms_give_quadratic_forms(size):
    random = np.random.default_rng(0)
    u, root = random.normal(size=(size, 7)), random.normal(size=(size, size))
    forms = sum(pack(root.T @ root)[at] @ terms for at, terms in quadratic_terms(u))
    assert_allclose(forms, ((root @ u) ** 2).sum(axis=0))
