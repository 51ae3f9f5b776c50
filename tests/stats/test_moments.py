import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from refitting import clouds, weights
from threadpoolctl import threadpool_limits

from mvpipe.stats.groups import members, patterns, ranks
from mvpipe.stats.moments import Moments
from mvpipe.stats.passes import each, merge, summarise
from mvpipe.stats.rows import Rows, take_rows

seeds = st.integers(0, 10**6)
LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    lambda x: np.asfortranarray(x.repeat(2, 0))[::2],
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("style", ["none", "positive"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_moments_match_numpy(layout, style, dtype):
    x, y = clouds(0, (3000, 700, 5))
    x, w = layout(x.astype(dtype)), weights(style, len(x), 0)
    before, moments = x.copy(), Moments.of(x, y, 3, w)
    assert_array_equal(x, before)
    for k in range(3):
        own, own_w = x[y == k].astype(float), None if w is None else w[y == k]
        assert_allclose(moments.mean[k], np.average(own, 0, own_w), rtol=1e-11)
        for divisor, ddof in (("unbiased", 1), ("mle", 0)):
            expected = np.cov(own.T, aweights=own_w, ddof=ddof)
            assert_allclose(moments.covariance(divisor)[k], expected, rtol=1e-10)


@given(seeds, st.lists(st.integers(0, 43)), st.sampled_from(["none", "positive", "signed"]))
def test_any_split_merges_to_one_pass(seed, cuts, style):
    x, y = clouds(seed)
    rows = Rows(x + 1e8, y, range(len(x)), weights(style, len(x), seed))
    edges = [0, *sorted(cuts), len(x)]
    parts = map(rows.__getitem__, map(slice, edges, edges[1:]))
    merged = merge(Moments.of(part.x, part.label, 3, part.weight) for part in parts)
    whole = Moments.of(rows.x - 1e8, y, 3, rows.weight)
    assert_array_equal(merged.count, whole.count)
    assert_allclose(merged.mean, whole.mean + 1e8, rtol=1e-15)
    assert_allclose(merged.covariance(), whole.covariance(), atol=1e-12)


def test_a_batch_whose_weights_cancel_still_counts():
    x, group = np.array([[1.0], [4], [2], [7]]), np.zeros(4, int)
    w = np.array([1.0, -1, 3, 3])
    merged = Moments.of(x[:2], group[:2], 1, w[:2]) + Moments.of(x[2:], group[2:], 1, w[2:])
    assert_allclose([merged.mean.item(), merged.scatter.item()], [4, 9 + 12 + 27])


def test_a_constant_column_has_no_scatter_at_all():
    x, y = clouds(1)
    x[:, 1] = 0.1
    parts = (Moments.of(x[i::3], y[i::3], 3) for i in range(3))
    assert not merge(parts).total().scatter[1].any()


def test_within_and_between_scatter_add_to_the_total():
    x, y = clouds(2)
    moments = Moments.of(x, y, 3)
    total = moments.scatter.sum(axis=0) + moments.between_scatter()
    assert_allclose(total, np.cov(x.T) * (len(x) - 1))
    assert_allclose(moments.total().scatter, total)


def test_threads_change_no_bit():
    x, y = clouds(3, (5000, 3000))

    def scatter(threads):
        with threadpool_limits(threads):
            blocks = Rows(x, y, range(len(x))).blocks(100)
            return summarise(lambda rows: Moments.of(rows.x, rows.label, 2), blocks).scatter

    assert_array_equal(scatter(1), scatter(2))


def test_a_pass_keeps_order_reads_lazily_and_raises_what_a_block_raised():
    source = iter(range(1000))
    results = each(lambda block: 1 / (5 - block), source)
    assert [next(results) for _ in range(5)] == [1 / 5, 1 / 4, 1 / 3, 1 / 2, 1]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert next(source) < 500


def test_mappings_lists_and_none_merge():
    assert merge([{"a": 1, "b": [1]}, None, {"b": [2], "c": 3}]) == {"a": 1, "b": [1, 2], "c": 3}


@pytest.mark.parametrize("groups", [2, 127, 128, 300])
def test_members_and_ranks(groups):
    group = np.random.default_rng(0).integers(-1, groups, 2000)
    found = dict(members(group, groups))
    assert sorted(found) == sorted(set(group) - {-1})
    for g, index in found.items():
        assert_array_equal(index, np.flatnonzero(group == g))
        assert_array_equal(ranks(group, groups)[index], np.arange(len(index)))


@pytest.mark.parametrize("features", [3, 12, 20])
def test_patterns_cover_each_row_once(features):
    x = np.where(np.random.default_rng(0).random((200, features)) < 0.2, np.nan, 1)
    rebuilt = np.zeros_like(x)
    for columns, index in patterns(x):
        rebuilt[np.ix_(index, columns)] += 1
    assert_array_equal(rebuilt, np.nan_to_num(x))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_are_taken_alike_in_any_layout(layout):
    x, index = layout(clouds(0)[0]), np.array([5, 0, 7])
    assert_array_equal(take_rows(x[3:], index), x[3:][index])
    assert_array_equal(Rows.unlabelled(x)[3:][index].positions, index + 3)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("offset", [0, 1e8])
def test_large_groups_keep_their_digits_and_the_input_is_left_alone(offset, order):
    random = np.random.default_rng(0)
    plain, group = random.integers(-99, 99, (40_000, 3)) / 8, random.integers(2, size=40_000)
    x = np.array(plain + offset, order=order)
    for labels, groups in (group, 2), (0 * group, 1):
        expected = [np.cov(plain[labels == g].T) for g in range(groups)]
        assert_allclose(Moments.of(x, labels, groups).covariance(), expected, atol=1e-11)
    weight = random.uniform(size=40_000)
    weighted = Moments.of(x, 0 * group, 1, weight).covariance()[0]
    assert_allclose(weighted, np.cov(plain.T, aweights=weight), atol=1e-11)
    assert np.array_equal(x, plain + offset)
