import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mvpipe


def test_a_halo_at_zero_is_that_at_180():
    random = np.random.default_rng(0)
    x = np.r_[random.normal(0, 2, (150, 2)), random.uniform(-60, 60, (1000, 2))]
    y = np.arange(1150) >= 100
    plain = mvpipe.halo(x + 180, y, replicates=0)
    x[:, 0] %= 360
    assert_array_equal(mvpipe.halo(x, y, replicates=0, angles={0: 360}).rows, plain.rows)


def test_pandas_priors_and_costs_go_by_their_labels():
    costs = pd.DataFrame([[0, 9], [1, 0]], index=[1, 0], columns=[1, 0])
    decision = mvpipe.bayes([[1.0], [1.0]], pd.Series({1: 0.2, 0: 0.8}), costs)
    assert_allclose(decision.posterior[:, 0], [0.8, 0.2])
    assert decision.choice == [1]


def test_a_null_mean_goes_by_name():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    assert mvpipe.hotelling(x, mean={"b": 1, "a": 0}) == mvpipe.hotelling(x, mean=[0, 1])


def test_stepwise_selects_on_the_rows_as_measured():
    x, y = np.random.default_rng(1).normal(size=(400, 8)), np.arange(400) % 2
    x[:, 0] += y
    noisy = mvpipe.LDA(stepwise=True).fit(x, y, uncertainties=np.full(x.shape, 0.95))
    assert_array_equal(noisy.selected_, mvpipe.LDA(stepwise=True).fit(x, y).selected_)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x, y: mvpipe.bootstrap(mvpipe.LDA(), x, y, seed=None), "seed"),
        (lambda x, y: mvpipe.LDA(costs={0: 5}).fit(x, y), "costs"),
        (lambda x, y: mvpipe.LDA(stepwise=True).fit(x, y).transform(x), "no feature"),
        (lambda x, y: mvpipe.compare(x, y, robust=True), "robust"),
    ],
)
def test_options_that_cannot_be_met_are_refused(call, words):
    x = np.random.default_rng(0).normal(size=(20, 2)).repeat(2, axis=0)
    with pytest.raises(mvpipe.MvpipeError, match=words):
        call(x, np.arange(40) % 2)
