from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from populations import classes, signed_weights

from mvpipe.stats.boxes import Baselines
from mvpipe.stats.dataset import Dataset


def baselines(x, y, weights=None):
    return Baselines(Dataset.of(x, y, weights).ranked, 0, seed=0)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_window_is_the_best_of_all(weighted):
    x, y = classes([40, 60], p=2, shift=1)
    weights = signed_weights(100) if weighted else np.ones(100)

    def measures(inside):
        found = weights[inside & (y == 0)].sum()
        return found / weights[y == 0].sum(), found / weights[inside].sum()

    windows = (
        measures((values >= low) & (values <= high))
        for values in x.T
        for low, high in combinations(np.sort(values[y == 0]), 2)
    )
    best = max(purity for efficiency, purity in windows if efficiency >= 0.8 - 1e-12)
    efficiency, purity = measures(baselines(x, y, weights).window("efficiency", 0.8).box.holds(x))
    assert efficiency >= 0.8 - 1e-12
    assert purity >= best - 1e-12


def test_a_box_finds_a_cube_that_no_window_can():
    random = np.random.default_rng(0)
    x = np.vstack([random.uniform(-1, 1, (1000, 3)), random.uniform(-4, 4, (6000, 3))])
    tuned = baselines(x, np.arange(7000) >= 1000)
    box, window = tuned.box("efficiency", 0.97), tuned.window("efficiency", 0.97)
    assert_allclose([box.box.low, box.box.high], [[-1] * 3, [1] * 3], atol=0.1)
    assert box.purity == pytest.approx(1000 / (1000 + 6000 / 4**3), abs=0.03)
    assert window.purity == pytest.approx(1000 / (1000 + 6000 / 4), abs=0.03)
    assert tuned.window("purity", 0.99) is None or tuned.window("purity", 0.99).efficiency < 0.02


def test_results_are_held_out_so_noise_looks_like_noise():
    x, y = np.random.default_rng(0).normal(size=(600, 30)), np.arange(600) % 2
    box = baselines(x, y).box("efficiency", 0.5)
    assert np.mean(y[box.box.holds(x)] == 0) > 0.65
    assert box.purity == pytest.approx(0.5, abs=0.08)


def test_tiny_and_flat_targets():
    assert baselines(*classes([1, 30])).box("purity", 0.9) is None
    y = np.arange(40) % 2
    flag = baselines(np.column_stack([np.ones(40), y]), y).box("purity", 0.9)
    assert (flag.efficiency, flag.purity) == (1, 1)
