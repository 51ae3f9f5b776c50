from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from populations import classes, signed_weights, studied
from scipy import stats
from scipy.spatial.distance import cdist

from mvpipe.errors import NotEstimableError
from mvpipe.stats.bootstrap import Resampling
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.halo import RULES, HaloRules
from mvpipe.stats.rows import Rows
from mvpipe.stats.scores import Scores
from mvpipe.stats.training import Fits


def passing(rules, rule, points):
    scores = Scores.of(rules.fits.models, rules.fits.shells, Rows.unlabelled(points))
    return rules.passes(rule, scores)


def halo_rules(x, y, weights=None, level=0.9, **settings):
    data, study = studied(x, y, weights, **settings)
    return data, HaloRules(study.fits, study.recipe, 0, level)


def test_shell_and_nearer_follow_their_definitions():
    x, y = classes()
    rules, points = halo_rules(x, y)[1], np.random.default_rng(0).normal(0, 2, (2000, 3))
    own = [x[y == k] for k in range(3)]
    means, covariances = [rows.mean(0) for rows in own], [np.cov(rows.T) for rows in own]
    densities = [n.logpdf(points) for n in map(stats.multivariate_normal, means, covariances)]
    distance = cdist(points, means[:1], "mahalanobis", VI=np.linalg.inv(covariances[0]))[:, 0] ** 2
    inside = stats.f.sf(distance * 60 * 57 / (3 * (60**2 - 1)), 3, 57) > 0.1
    assert_array_equal(passing(rules, "shell", points), inside & (np.argmax(densities, 0) == 0))
    pooled = np.average(covariances, 0, np.bincount(y) - 1)
    nearest = cdist(points, means, "mahalanobis", VI=np.linalg.inv(pooled)).argmin(axis=1)
    assert_array_equal(passing(rules, "nearer", points), nearest == 0)


@pytest.mark.parametrize("rule", RULES)
def test_incomplete_rows_pass_as_under_a_fit_to_the_features_that_they_have(rule):
    x, y = classes()
    points = np.random.default_rng(0).normal(0, 2, (500, 3))
    points[:, 1] = points[0] = np.nan
    ours = passing(halo_rules(x, y)[1], rule, points)
    assert not ours[0]
    assert_array_equal(ours[1:], passing(halo_rules(x[:, ::2], y)[1], rule, points[1:, ::2]))


@pytest.mark.parametrize(("p", "level"), [(1, 0.999), (3, 0.9), (10, 0.999)])
def test_expected_by_chance_is_what_the_other_normals_give(p, level):
    x, y = classes([200, 300, 400], p, shift=0.8 / np.sqrt(p))
    data, rules = halo_rules(x, y, level=level)
    normals, random = rules.fits.shells.normals, np.random.default_rng(0)
    draws = map(random.multivariate_normal, normals.means[1:], normals.covariances[1:], [10**5] * 2)
    simulated = np.dot([passing(rules, "shell", points).mean() for points in draws], [300, 400])
    assert rules.expected_by_chance(data.moments.count, 0) == pytest.approx(simulated, rel=0.06)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("weighted", [False, True])
def test_votes_are_those_of_refits(rule, weighted):
    x, y = classes()
    weights = signed_weights(len(x)) if weighted else np.ones(len(x))
    costs = {0: {1: 3}}
    data, rules = halo_rules(x, y, weights if weighted else None, covariance="mle", costs=costs)
    resampling, replicates = Resampling(data.moments.mean, 12, seed=0), range(12)
    jury = rules.jury(rule, resampling.moments(resampling.sums(data.rows, replicates)))
    points = np.random.default_rng(0).normal(0, 2, (400, 3))
    points[::5, 0] = points[::7, 2] = points[3] = np.nan

    votes, multipliers = 0, resampling.multipliers
    for times in multipliers.values(multipliers.starts(data.rows), replicates).T.astype(int):
        moments = Dataset.of(*(values.repeat(times, 0) for values in (x, y, weights))).moments
        votes += passing(replace(rules, fits=Fits.of(rules.recipe, moments, 0)), rule, points)
    assert_array_equal(jury.votes(Rows.unlabelled(points)), votes)
    assert ((votes > 0) & (votes < 12)).any()


@pytest.mark.parametrize("p", [1, 3, 6])
def test_the_sideband_counts_a_background_that_is_not_normal(p):
    random = np.random.default_rng(p)
    field = np.vstack([random.uniform(-5, 5, (40_000, p)), random.normal(0, 500, (4000, p))])
    x, y = np.vstack([random.normal(size=(300, p)), field]), np.repeat([0, 1], [300, len(field)])
    rules = halo_rules(x, y)[1]
    scores = Scores.of(rules.fits.models, rules.fits.shells, Rows.unlabelled(field))
    picked = rules.passes("shell", scores)
    assert rules.sideband(scores, picked).expected == pytest.approx(picked.sum(), rel=0.25)
    assert rules.expected_by_chance(np.bincount(y), 0) < picked.sum() / 10


def test_a_rule_without_a_fit_says_why():
    rules = halo_rules(*classes([3, 30, 30]))[1]
    assert rules.possible == ("lda", "nearer")
    with pytest.raises(NotEstimableError, match='shell needs a covariance for class "0"'):
        rules.model("shell")
    assert halo_rules(classes([30])[0], None)[1].possible == ("shell",)
