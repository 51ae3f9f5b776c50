import numpy as np
import pytest
from numpy.testing import assert_allclose
from populations import classes, iris
from scipy import stats
from statsmodels.multivariate.manova import MANOVA
from statsmodels.stats import multivariate

from mvpipe.errors import NotEstimableError
from mvpipe.stats import significance
from mvpipe.stats.dataset import Dataset


def fitted(*arguments):
    data = Dataset.of(*arguments)
    return data.moments, data.features


def box_m(*arguments):
    data = Dataset.of(*arguments)
    return significance.box_m(data.moments, data.names, data.features)


def test_known_answers_for_iris():
    tests = significance.manova(*fitted(*iris()))
    assert round(tests.pillai.statistic, 6) == 1.191899
    assert round(tests.hotelling_lawley.statistic, 5) == 32.47732
    assert round(tests.roy.statistic, 5) == 32.19193
    assert (round(box_m(*iris()).chi_square, 5), box_m(*iris()).df) == (140.94305, 20)


def test_identical_groups_do_not_differ():
    x = classes([20])[0]
    wilks = significance.manova(*fitted(np.vstack([x, x]), np.repeat([0, 1], 20))).wilks
    assert (wilks.statistic, wilks.p) == pytest.approx((1, 1))


@pytest.mark.parametrize(("groups", "p"), [(2, 2), (3, 2), (3, 5), (6, 3)])
def test_manova_agrees_with_statsmodels(groups, p):
    x, y = classes(range(12, 12 + groups), p, shift=0.3)
    contrasts = np.eye(groups)[1:] - np.eye(groups)[0]
    table = MANOVA(x, np.eye(groups)[y]).mv_test([("", contrasts)]).results[""]["stat"]
    ours = significance.manova(*fitted(x, y))
    wilks, pillai, trace, roy = table.to_numpy(float)
    for test, expected in (ours.wilks, wilks), (ours.pillai, pillai), (ours.roy, roy):
        assert_allclose([test.statistic, *test.df, test.f, test.p], expected)
    assert_allclose(ours.hotelling_lawley.statistic, trace[0])  # its F there is SAS's, not R's


def test_hotelling_agrees_with_statsmodels():
    x, y = classes([20, 15], shift=0.4)
    moments, features = fitted(x, y)
    pairs = [
        (
            significance.one_sample(moments[0], np.full(3, 0.1), features),
            multivariate.test_mvmean(x[y == 0], np.full(3, 0.1)),
        ),
        (
            significance.pairwise(moments, features)[0, 1],
            multivariate.test_mvmean_2indep(x[y == 0], x[y == 1]),
        ),
    ]
    for ours, theirs in pairs:
        assert_allclose(
            [ours.statistic, ours.f, ours.p], [theirs.t2, theirs.statistic, theirs.pvalue]
        )


def test_pairs_are_contrasts_under_the_covariance_of_all_classes():
    x, y = classes(shift=0.3)
    table = MANOVA(x, np.eye(3)[y]).mv_test([("", np.array([[0, 1, -1]]))]).results[""]["stat"]
    test = significance.pairwise(*fitted(x, y))[1, 2]
    assert_allclose([*test.df, test.f, test.p], table.to_numpy(float)[0, 1:])


def test_each_feature_has_scipys_analysis_of_variance():
    x, y = classes(shift=0.3)
    *tests, constant = significance.per_feature(fitted(np.column_stack([x, y]), y)[0])
    expected = stats.f_oneway(*(x[y == k] for k in range(3)))
    assert_allclose([[test.f, test.p] for test in tests], np.transpose(expected))
    assert constant is None


def test_box_m_agrees_with_statsmodels():
    x, y = classes()
    theirs = multivariate.test_cov_oneway([np.cov(x[y == k].T) for k in range(3)], np.bincount(y))
    assert_allclose(box_m(x, y).chi_square, theirs.statistic_chi2)


def test_units_origins_and_the_scale_of_weights_change_nothing():
    x, y = classes()
    moved = x * [1e-6, 1, 1e6] + [0, 1e6, 0], y, np.full(len(x), 1e-3)
    assert_allclose(box_m(*moved).chi_square, box_m(x, y).chi_square)
    tests = [significance.manova(*fitted(*rows)).wilks for rows in (moved, (x, y))]
    assert_allclose(*([test.f, *test.df] for test in tests))


def test_signed_weights_keep_the_false_alarm_rate():
    random, y, p = np.random.default_rng(0), np.arange(600) % 3, []
    for _ in range(400):
        weights = random.uniform(-0.3, 1, 600) * (1 + 10 * y)
        x = random.normal(size=(600, 2))
        moments, features = fitted(x, y, weights)
        tests = significance.manova(moments, features).wilks, box_m(x, y, weights)
        p.append([test.p for test in (*tests, significance.pairwise(moments, features)[0, 2])])
    assert_allclose(np.mean(np.array(p) < 0.05, axis=0), 0.05, atol=0.03)


def test_too_few_rows_are_refused():
    with pytest.raises(NotEstimableError, match="too few"):
        significance.manova(*fitted(*classes([2, 2])))
    with pytest.raises(NotEstimableError, match='Class "1" has too few'):
        box_m(*classes([20, 3]))
