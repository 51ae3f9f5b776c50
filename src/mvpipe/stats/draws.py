"""Random folds, samples and bootstrap multipliers that depend on the seed and a row's place alone.

Each is a hash of those two, so no shard, block or thread needs to know of any other.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mvpipe.errors import MvpipeError
from mvpipe.stats.rows import Flags, Floats, Ints, Rows

FOLDS = 10
POOL = 2**14

# Ways to deal ten rows to ten folds in which even and odd folds take turns. The two kinds of fold
# are the halves of the split-half estimate, which is thus stratified down to a class of two.
_DEALS = np.array(
    [(step * np.arange(FOLDS) + start) % FOLDS for step in (1, 3, 7, 9) for start in range(FOLDS)],
    np.int8,
)


def folds(rows: Rows, seed: int) -> Ints:
    """The fold of each row: every ten rows of a class in turn go one to each."""
    assert rows.rank is not None
    rank = np.maximum(rows.rank, 0)
    hand = rank // FOLDS
    deal = (_hash(hand, seed, 1) >> 32) * len(_DEALS) >> 32
    return _DEALS.take(deal.astype(np.intp) * FOLDS + (rank - hand * FOLDS))


def lots(rows: Rows, seed: int) -> Floats:
    """A uniform number in [0, 1) for each row; a sample is the rows that drew the lowest."""
    return (_hash(rows.positions, seed, 2) >> 11) * 2.0**-53


class Multipliers:
    """Poisson(1) multipliers for each row and replicate.

    A row reads its multipliers from a shuffled ring of Poisson values, starting at a random
    place. Within a replicate the rows' multipliers are therefore independent Poisson draws, and
    between replicates they correlate by about POOL^-½, under 1%. That costs one hash and one
    copy a row, where fresh draws would cost more than all the refits.
    """

    def __init__(self, seed: int, replicates: int) -> None:
        if not 1 <= replicates <= POOL:
            raise MvpipeError(f"replicates: {replicates} is not from 1 to {POOL}.")
        self.seed = seed
        self._windows = sliding_window_view(
            np.resize(_ring(seed), POOL + replicates - 1), replicates
        )

    def starts(self, rows: Rows) -> Ints:
        return (_hash(rows.positions, self.seed, 3) % POOL).astype(np.intp)

    def values(self, starts: Ints, replicates: range) -> Floats:
        """(n, replicates)"""
        return self._windows[starts, replicates.start : replicates.stop]

    def times_left_out(self, counted: Flags) -> Floats:
        """For each start, how many of the counted replicates give it a multiplier of 0."""
        ring = np.resize(_ring(self.seed), POOL + len(counted) - 1)
        return np.correlate((ring == 0).astype(float), counted.astype(float))


@lru_cache(maxsize=4)
def _ring(seed: int) -> Floats:
    cumulative = np.cumsum([math.exp(-1) / math.factorial(k) for k in range(12)])
    values = cumulative.searchsorted((np.arange(POOL) + 0.5) / POOL).astype(float)
    return values[_hash(np.arange(POOL), seed, 4).argsort()]


def _hash(counter: Ints, seed: int, stream: int) -> NDArray[np.uint64]:
    """SplitMix64 (Steele, Lea and Flood 2014) at step `counter` of a stream of this seed."""
    z = counter.astype(np.uint64)
    z *= 0x9E3779B97F4A7C15
    z += _key(seed, stream)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        z ^= z >> shift
        z *= factor
    z ^= z >> 31
    return z


@lru_cache(maxsize=16)
def _key(seed: int, stream: int) -> np.uint64:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise MvpipeError(f"seed must be a whole number, 0 or more, and not {seed!r}.")
    return np.random.SeedSequence([seed, stream]).generate_state(1, np.uint64)[0]
