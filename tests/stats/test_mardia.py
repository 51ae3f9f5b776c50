from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from populations import classes, iris, signed_weights

from mvpipe.stats.dataset import Dataset
from mvpipe.stats.mardia import Shape
from mvpipe.stats.typicality import Shells


def mardia(*arguments):
    data = Dataset.of(*arguments)
    shells = Shells.of(data.moments, np.arange(len(data.features)))
    return data.summarise(partial(Shape.of, shells), len(data.given) // 2).tests(
        shells, data.moments
    )


def test_known_answer_for_setosa():
    setosa = mardia(*iris())[0]
    assert (round(setosa.skewness.statistic, 6), round(setosa.kurtosis, 6)) == (3.079721, 26.537656)


@pytest.mark.parametrize("p", [1, 3, 25])
def test_signed_weights_agree_with_the_n_by_n_formula(p):
    x, y = classes([300, 200], p)
    weights = signed_weights(len(x))
    w = weights[y == 1] / weights[y == 1].sum()
    d = x[y == 1] - w @ x[y == 1]
    gram = d @ np.linalg.solve((w * d.T) @ d, d.T)
    ours = mardia(x, y, weights)[1]
    assert_allclose(ours.skewness.statistic, w @ gram**3 @ w)
    assert_allclose(ours.kurtosis, w @ gram.diagonal() ** 2)


def test_normal_rows_pass_and_others_fail():
    random = np.random.default_rng(0)
    tests = mardia(random.normal(size=(200_000, 3)), np.arange(200_000) % 400)
    alarms = np.mean([[test.skewness.p < 0.05, test.kurtosis_p < 0.05] for test in tests], axis=0)
    assert_allclose(alarms, 0.05, atol=0.03)
    assert mardia(random.exponential(size=(200, 3)))[0].skewness.p < 1e-6
    assert mardia(random.standard_t(4, (200, 3)))[0].kurtosis_p < 1e-6
