import numpy as np
import pytest
from numpy.testing import assert_allclose
from populations import classes, iris
from scipy import stats

from mvpipe.stats.dataset import Dataset
from mvpipe.stats.stepwise import select_stepwise


def stepwise(*arguments):
    return select_stepwise(Dataset.of(*arguments).moments)


def by_determinants(x, y):
    n, p, k = *x.shape, y.max() + 1
    means = np.array([x[y == j].mean(axis=0) for j in range(k)])
    within, total = np.cov((x - means[y]).T), np.cov(x.T)

    def wilks(chosen):
        cells = np.ix_(sorted(chosen), sorted(chosen))
        return np.linalg.det(within[cells]) / np.linalg.det(total[cells])

    def p_value(j, others):
        df = n - k - len(others)
        return stats.f.sf((wilks(others) / wilks(others | {j}) - 1) * df / (k - 1), k - 1, df)

    inside, steps = set(), []
    while True:
        leaving = max(((p_value(j, inside - {j}), j) for j in inside), default=(0, None))
        entering = min(((p_value(j, inside), j) for j in set(range(p)) - inside), default=(1, None))
        if leaving[0] <= 0.10 and entering[0] >= 0.05:
            return steps
        chance, j = leaving if leaving[0] > 0.10 else entering
        inside ^= {j}
        steps.append((j, j in inside, chance, wilks(inside)))


def test_known_answer_for_iris():
    history = stepwise(*iris()).history
    assert [step.feature for step in history] == [2, 1, 3, 0]
    assert [round(step.wilks, 6) for step in history] == [0.058628, 0.036884, 0.024976, 0.023439]


@pytest.mark.parametrize("seed", range(4))
def test_steps_equal_those_from_determinants(seed):
    x, y = classes(p=8, seed=seed, shift=0.2)
    steps = [(s.feature, s.entered, s.p, s.wilks) for s in stepwise(x, y).history]
    assert_allclose(steps, by_determinants(x, y), rtol=1e-6)


def test_a_proxy_leaves_once_its_parts_are_in():
    random, y = np.random.default_rng(1), np.arange(400) % 2
    parts = random.normal(size=(400, 2)) + y[:, None]
    x = np.column_stack([parts, parts.sum(axis=1) + 0.8 * random.normal(size=400)])
    result = stepwise(x, y)
    steps = [(s.feature, s.entered, s.p, s.wilks) for s in result.history]
    assert [step[:2] for step in (steps[0], steps[-1])] == [(2, True), (2, False)]
    assert_allclose(steps, by_determinants(x, y), rtol=1e-6)
    assert result.selected.tolist() == [0, 1]


def test_copies_and_constants_never_enter():
    x, y = classes(p=2)
    selected = stepwise(np.column_stack([np.ones(len(x)), x, 3 * x[:, 0]]), y).selected.tolist()
    assert selected in ([1, 2], [2, 3])


def test_one_class_keeps_every_feature():
    assert stepwise(classes([20])[0]).selected.tolist() == [0, 1, 2]
