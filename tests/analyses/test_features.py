import numpy as np
from numpy.testing import assert_allclose
from populations import iris

from mvpipe import analyses


def test_canonical_axes_print_and_transform_frames_by_name():
    x, y = iris()
    axes = analyses.canonical(x, y)
    assert "correlation  0.9848    0.4712" in repr(axes)
    scores = axes.transform(x.select(x.columns[::-1]))
    assert_allclose(scores[:50].mean(axis=0), axes.centroids[0])


def test_stepwise_names_what_it_selects():
    x, y = iris()
    steps = analyses.stepwise(x.with_columns(noise=np.random.default_rng(0).normal(size=150)), y)
    assert steps.names == x.columns
    assert repr(steps).splitlines()[1].split()[:3] == ["petal_length", "enters", "1180"]
    assert repr(analyses.stepwise([[0], [1], [0], [1]], [0, 0, 1, 1])).endswith("Selected: none")
