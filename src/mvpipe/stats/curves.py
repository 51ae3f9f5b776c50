"""Selecting a target by cutting on a score: efficiency, purity, ROC, and where to cut."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from mvpipe.stats.confusion import CONFIDENCE, Share
from mvpipe.stats.passes import Additive
from mvpipe.stats.rows import Flags, Floats, Ints, Rows

Goal = Literal["purity", "efficiency"]

# Scores are counted in fixed bins, so that any shard can count them with no knowledge of the
# others. A score's bin is the leading bits of the float |score| + UNIT, which is a logarithm for
# free: bins are 0.0001 wide near 0, and 0.1% to 0.2% of the score far from it, up to 2.7e8.
BINS, UNIT, DROPPED_BITS = 2**15, np.float64(1 / 16), 43
_STEPS = np.arange(-BINS // 2, BINS // 2 + 1)
EDGES = np.sign(_STEPS) * (((abs(_STEPS) << DROPPED_BITS) + UNIT.view(int)).view(float) - UNIT)
EDGES[[0, -1]] = -np.inf, np.inf


@dataclass(frozen=True)
class ScoreCounts(Additive):
    """(2, BINS) Σw and Σw² of the target's scores and of the rest's, mixed as the priors say."""

    weights: Floats
    squares: Floats

    @classmethod
    def of(cls, rows: Rows, score: Floats, target: int, mix: Floats) -> Self:
        """`mix` scales each class's weights. Rows of label -1 are left out; a row that has no
        score (NaN) counts as the lowest, which no cut selects."""
        cell = (np.abs(score, dtype=float) + UNIT).view(np.int64)
        cell -= UNIT.view(np.int64)
        cell *= 2 * (score >= 0).view(np.int8) - 1
        cell >>= DROPPED_BITS
        cell.clip(-BINS // 2, BINS // 2 - 1, out=cell)
        cell += (rows.label != target) * BINS + BINS // 2
        weight = np.append(mix, 0).take(rows.label)
        if rows.weight is not None:
            weight *= rows.weight
        sums: list[Any] = [np.bincount(cell, w, 2 * BINS) for w in (weight, weight**2)]
        return cls(*(values.reshape(2, BINS) for values in sums))

    def span(self, tail: float = 0.005) -> Ints:
        """The first and last bins of a range that holds nearly all of both distributions."""
        shares = np.abs(self.weights).cumsum(axis=1) / np.abs(self.weights).sum(axis=1)[:, None]
        ends = np.array([share.searchsorted([tail, 1 - tail]) for share in shares])
        return np.array([ends[:, 0].min(), ends[:, 1].max() + 1]).clip(1, BINS - 1)

    def histogram(self, edges: Floats) -> tuple[Floats, Floats]:
        """(2, bins) shares of the target and the rest between `edges`, and their errors.

        The first and last bins also hold all that lies beyond them.
        """
        at, total = EDGES.searchsorted(edges), self.weights.sum(axis=1)[:, None]
        at[[0, -1]] = 0, BINS
        weights, squares = (
            np.diff(np.insert(values.cumsum(axis=1), 0, 0, axis=1)[:, at])
            for values in (self.weights, self.squares)
        )
        return weights / total, np.sqrt(np.maximum(squares, 0)) / total


@dataclass(frozen=True)
class WorkingPoint:
    """Selecting the rows that score `cut` or more. Each pair is a 95% interval."""

    cut: float
    efficiency: float
    efficiency_interval: tuple[float, float]
    purity: float
    purity_interval: tuple[float, float]
    rest_efficiency: float


@dataclass(frozen=True, eq=False)
class Curve:
    """What each cut selects, from the tightest to one that keeps every row.

    target, rest: the share of each that passes. prior: the target's share of all rows.
    """

    cuts: Floats
    target: Share
    rest: Share
    prior: float

    @classmethod
    def of(cls, counts: ScoreCounts) -> Self:
        filled = np.flatnonzero(counts.squares.any(axis=0))[::-1]
        weights, squares = (v[:, filled].cumsum(axis=1) for v in (counts.weights, counts.squares))
        target, rest = (Share.of(w, s, w[-1], s[-1]) for w, s in zip(weights, squares, strict=True))
        return cls(EDGES[filled], target, rest, float(weights[0, -1] / weights[:, -1].sum()))

    @property
    def efficiency(self) -> Floats:
        return self.target.value

    @property
    def rest_efficiency(self) -> Floats:
        return self.rest.value

    @cached_property
    def purity(self) -> Floats:
        """Negative weights can leave less than nothing of either side, which counts as none."""
        return self._purity(self.efficiency.clip(0), self.rest_efficiency.clip(0))

    @cached_property
    def auc(self) -> float:
        """The chance that a row of the target outscores one of the rest."""
        area = np.trapezoid(np.append(0, self.efficiency), np.append(0, self.rest_efficiency))
        return float(np.clip(area, 0, 1))  # negative weights can take it beyond

    @property
    def auc_error(self) -> float:
        """The standard error of DeLong, DeLong and Clarke-Pearson (1988)."""
        passed = [np.append(0, share.value) for share in (self.target, self.rest)]
        variance = 0.0
        for own, other, size in zip(passed, passed[::-1], self.sizes, strict=True):
            outscored_by, share = (other[1:] + other[:-1]) / 2, np.diff(own)
            variance += share @ (outscored_by - share @ outscored_by) ** 2 / size
        return float(np.sqrt(max(variance, 0)))

    @property
    def sizes(self) -> tuple[float, float]:
        """The effective numbers of rows of the target and the rest."""
        return float(self.target.size[-1]), float(self.rest.size[-1])

    def cut_for(self, goal: Goal, wanted: float, *, surely: bool = False) -> WorkingPoint | None:
        """The loosest cut with this purity, or the tightest with this efficiency, if any.

        Such a cut misses on new rows half the time. `surely` asks for the one that holds with 95%
        confidence.
        """
        values = self.efficiency if goal == "efficiency" else self.purity
        enough = np.flatnonzero((values >= wanted - 1e-12) & (self.efficiency > 0))
        if surely:
            bounds = self._efficiency_bounds if goal == "efficiency" else self._purity_bounds
            enough = enough[bounds(enough, 1 - CONFIDENCE)[0] >= wanted]
        if not len(enough):
            return None
        return self.point(
            enough[0] if goal == "efficiency" else enough[self.efficiency[enough].argmax()]
        )

    def point(self, index: int) -> WorkingPoint:
        at, tail = np.array([index]), (1 - CONFIDENCE) / 2
        (low,), (high,) = self._efficiency_bounds(at, tail)
        (least,), (most,) = self._purity_bounds(at, tail)
        cut, efficiency, purity, rest = (
            float(v[index]) for v in (self.cuts, self.efficiency, self.purity, self.rest_efficiency)
        )
        return WorkingPoint(
            cut,
            min(efficiency, 1),
            (float(low), float(high)),
            purity,
            (float(least), float(most)),
            rest,
        )

    def _purity(self, target: Floats, rest: Floats) -> Floats:
        selected = self.prior * target + (1 - self.prior) * rest
        return self.prior * target / np.where(selected > 0, selected, np.nan)

    def _efficiency_bounds(self, at: Ints, tail: float) -> tuple[Floats, Floats]:
        return self.target[at].bounds(tail)

    def _purity_bounds(self, at: Ints, tail: float) -> tuple[Floats, Floats]:
        """Limits on the log ratio of the two shares, added in quadrature (Zou and Donner 2008)."""
        target, rest = (
            np.log(np.clip([share.value, *share.bounds(tail)], 1e-300, 1))
            for share in (self.target[at], self.rest[at])
        )
        ratio = target[0] - rest[0]
        # Where no row of the rest passes, its upper limit alone sets the lower one on purity.
        empty = rest[0] < -600
        low = np.where(
            empty, target[1] - rest[2], ratio - np.hypot(target[0] - target[1], rest[2] - rest[0])
        )
        high = ratio + np.hypot(target[2] - target[0], rest[0] - rest[1])
        least, most = (
            self._purity(np.exp(limit.clip(-600, 600)), np.ones(1)) for limit in (low, high)
        )
        return least, most


def achieved(rows: Rows, selected: Flags, target: int, mix: Floats) -> WorkingPoint:
    """What a selection that is already made achieves, with its intervals."""
    curve = Curve.of(ScoreCounts.of(rows, np.where(selected, 1.0, -1.0), target, mix))
    if curve.cuts[0] < 0:
        return WorkingPoint(np.inf, 0.0, (0.0, 1.0), np.nan, (np.nan, np.nan), 0.0)
    return curve.point(0)


@dataclass(frozen=True)
class Overtraining:
    """How much better a classifier looks on the rows that it was fitted to.

    distances: Kolmogorov's, between training and held-out scores, for the target and the rest.
    """

    training_auc: float
    held_out_auc: float
    auc_error: float
    distances: tuple[float, float]

    @classmethod
    def of(cls, training: ScoreCounts, held_out: ScoreCounts) -> Self:
        seen, unseen = (
            c.weights.cumsum(axis=1) / c.weights.sum(axis=1)[:, None] for c in (training, held_out)
        )
        target, rest = np.abs(seen - unseen).max(axis=1).tolist()
        curve = Curve.of(held_out)
        return cls(Curve.of(training).auc, curve.auc, curve.auc_error, (target, rest))

    @property
    def overtrained(self) -> bool:
        """Whether the training AUC overstates the held-out one by over twice its error, and 0.01.

        Pooling the scores of ten different fits alone costs about one error.
        """
        return self.training_auc - self.held_out_auc > max(2 * self.auc_error, 0.01)
