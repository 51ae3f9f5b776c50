import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from populations import classes, signed_weights

from mvpipe.stats.dataset import Dataset
from mvpipe.stats.sample import draw, share_out, weighted_to


@given(st.lists(st.integers(0, 3000), min_size=1, max_size=8), st.integers(8, 5000))
def test_shares_fill_the_total_evenly(counts, total):
    counts = np.array(counts)
    sizes = share_out(total, counts)
    assert min(total - len(counts), counts.sum()) <= sizes.sum() <= total
    assert ((sizes == counts) | (sizes == sizes.max())).all()


def test_a_smaller_draw_is_part_of_a_larger_one():
    rows = Dataset.of(*classes()).rows
    small, large = (draw(rows, np.full(3, size), 0) for size in (10, 40))
    assert np.bincount(large.label).tolist() == [40, 40, 30]
    assert set(small.positions) < set(large.positions)
    assert set(small.positions) != set(draw(rows, np.full(3, 10), 1).positions)


def test_reweighting_restores_the_totals():
    rows = weighted_to(Dataset.of(*classes(), signed_weights(135)).rows, np.array([1, 20, 300.0]))
    assert_allclose(np.bincount(rows.label, rows.weight), [1, 20, 300])
