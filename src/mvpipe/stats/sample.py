"""Seeded samples with the same number of rows from each class, and rare classes whole."""

from dataclasses import replace

import numpy as np

from mvpipe.stats.draws import lots
from mvpipe.stats.groups import members
from mvpipe.stats.rows import Floats, Ints, Rows


def sample_size(classes: int, features: int, *, noisy: bool = False) -> int:
    """Rows of each class in the sample behind plots, baselines and iterative fits."""
    numbers = features * (1 + features * noisy)
    return int(np.clip(2**23 // (classes * numbers), 200, 20_000))


def entrants(rows: Rows, counts: Floats, size: int, seed: int) -> Rows:
    """The rows of a block that may be in the sample, given the catalog's `counts` by class."""
    chance = (size + 8 * np.sqrt(size)) / np.maximum(counts, 1)  # 8σ to spare
    return rows[np.flatnonzero(lots(rows, seed) < np.append(chance, 0).take(rows.label))]


def draw(rows: Rows, sizes: Ints, seed: int) -> Rows:
    """So many rows of each class, in catalog order. A smaller draw is part of a larger one."""
    lot, keep = lots(rows, seed), np.zeros(len(rows), bool)
    for k, index in members(rows.label, len(sizes)):
        keep[index[lot[index].argsort()[: sizes[k]]]] = True
    return rows.where(keep)


def share_out(total: int, counts: Floats | Ints) -> Ints:
    """Sizes that sum to about `total`: small classes whole, and the large ones alike."""
    ordered = np.sort(counts)
    level = (total - np.cumsum(ordered) + ordered) / np.arange(len(counts), 0, -1)
    return np.minimum(counts, max(level.max(), 1)).astype(int)


def weighted_to(rows: Rows, totals: Floats) -> Rows:
    """Fitted rows, reweighted so that each class weighs its total."""
    present = np.bincount(rows.label, rows.weights, len(totals))
    factor = totals / np.where(present == 0, np.inf, present)
    return replace(rows, weight=rows.weights * factor[rows.label])
