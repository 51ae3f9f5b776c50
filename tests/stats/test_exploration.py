import numpy as np
import pytest
from numpy.testing import assert_allclose
from populations import classes, iris, signed_weights
from scipy import stats

from mvpipe.stats import exploration
from mvpipe.stats.dataset import Dataset


def test_known_andrews_curve():
    curve = exploration.andrews_curves(np.array([[1, 2, 3, 4, 5.0]]), np.array([0, np.pi / 2]))
    assert_allclose(curve, [[8.707107, -2.292893]], atol=5e-7)


def test_histograms_are_numpys_with_signed_weights_and_tails():
    x, y = classes([600, 400])
    x[:2] = [[1e9] * 3, [-1e9] * 3]
    weights = signed_weights(len(x))
    rows = Dataset.of(x, y, weights).rows
    edges = exploration.histogram_edges(rows, 2)
    heights = exploration.histograms(rows, edges, 2)
    assert np.abs(edges).max() < 20
    for k, j in np.ndindex(2, 3):
        bins = [-np.inf, *edges[j], np.inf]
        expected = np.histogram(x[y == k, j], bins, weights=weights[y == k])[0]
        assert_allclose(heights[k, j], expected, atol=1e-9)


def test_bins_hold_whole_steps_of_rounded_values():
    widths = np.diff(exploration.histogram_edges(Dataset.of(*iris()).rows, 3)) / 0.1
    assert_allclose(widths, widths.round())


@pytest.mark.parametrize("values", [[7.0], [7.0] * 5, [0, 1] * 9, [1e12, 1e12 + 1, 1e12 + 3]])
def test_flat_features_land_inside_the_edges(values):
    rows = Dataset.of(np.array(values)[:, None]).rows
    heights = exploration.histograms(rows, exploration.histogram_edges(rows, 1), 1)
    assert heights[0, 0, 1:-1].sum() == len(values)


def test_separation_runs_from_alike_to_disjoint():
    first, second = np.array([[1, 3, 0], [1, 0, 0], [1, 1, 0.0]]), [[2, 6, 0], [0, 1, 1], [0, 1, 1]]
    assert_allclose(exploration.separation(first, np.array(second)), [0, 1, 0.5])


def test_quantiles_are_those_of_chi_square():
    expected, observed = exploration.chi_square_quantiles(np.array([5, 1, 3.0]), np.ones(3), 4)
    assert_allclose(expected, stats.chi2.ppf([1 / 6, 3 / 6, 5 / 6], 4))
    assert observed.tolist() == [1, 3, 5]


@pytest.mark.parametrize("rows", [40, 200, 2000])
def test_a_flag_keeps_a_bin_for_each_value(rows):
    flag = np.arange(rows) % 2
    data = Dataset.of(flag[:, None], flag).rows
    first, second = exploration.histograms(data, exploration.histogram_edges(data, 2), 2)
    assert exploration.separation(first, second) == 1
