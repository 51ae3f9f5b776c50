"""Splitting rows by a small integer: their class, their fold, or the features that they lack."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mvpipe.stats.rows import Flags, Floats, Ints


def index_type(groups: int) -> np.dtype[np.signedinteger]:
    """The narrowest integer that holds every number from -1 to `groups`."""
    return np.min_scalar_type(-groups - 1)


def sort_groups(group: Ints, groups: int) -> tuple[Ints, list[int]]:
    """An order that puts rows of group 0, 1, ... together, and where each group starts in it.

    Rows of group -1 come first, before the start of group 0.
    """
    narrow = group.astype(index_type(groups), copy=False)  # NumPy radix-sorts these
    order = narrow.argsort(kind="stable")
    starts = narrow.searchsorted(np.arange(groups + 1, dtype=narrow.dtype), sorter=order)
    return order, starts.tolist()


def members(group: Ints, groups: int) -> Iterator[tuple[int, Ints]]:
    """Each group that has rows, with their indices in rising order."""
    indices: list[Ints]
    if groups <= 4:  # a few scans cost less than one sort
        indices = [np.flatnonzero(group == g) for g in range(groups)]
    else:
        order, starts = sort_groups(group, groups)
        indices = [order[start:stop] for start, stop in pairwise(starts)]
    return ((g, index) for g, index in enumerate(indices) if len(index))


def patterns(x: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Each set of features that some rows have, with the indices of those rows."""
    present: Flags = ~np.isnan(x)
    packed = np.ascontiguousarray(np.packbits(present, axis=1))
    keys = packed.view(f"V{packed.shape[1]}" if packed.shape[1] > 2 else f"u{packed.shape[1]}")
    distinct, pattern = np.unique(keys.ravel(), return_inverse=True)
    for _, index in members(pattern, len(distinct)):
        yield np.flatnonzero(present[index[0]]), index


def ranks(label: Ints, classes: int) -> Ints:
    """The place of each row among those of its class."""
    rank = np.zeros(len(label), np.int64)
    for _, index in members(label, classes):
        rank[index] = np.arange(len(index))
    return rank
