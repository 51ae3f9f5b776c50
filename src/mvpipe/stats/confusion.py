"""Confusion matrices, and the error rates and intervals that follow from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mvpipe.stats.passes import Additive
from mvpipe.stats.rows import Floats, Ints, Rows

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Share:
    """Estimated proportions, each with the number of unweighted rows that would be as precise."""

    value: Floats
    size: Floats

    @classmethod
    def of(cls, part: Floats, part_squares: Floats, whole: Floats, squares: Floats) -> Self:
        """From Σw and Σw² over the rows that are counted, and over all of them.

        A few rows that happen to be light would make a small share look precise, so its size is
        at most the effective size of all rows.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            value = part / whole
            variance = (1 - value) ** 2 * part_squares + value**2 * (squares - part_squares)
            between = (value > 1e-12) & (value < 1 - 1e-12)
            own = np.where(between, variance / (value * (1 - value)), 0)
            size = whole**2 / np.maximum(own, squares)
        return cls(value, size)

    def __getitem__(self, index: slice | Ints) -> Self:
        return type(self)(self.value[index], self.size[index])

    def bounds(self, tail: float = (1 - CONFIDENCE) / 2) -> tuple[Floats, Floats]:
        """Clopper–Pearson limits, each of which is wrong with a chance of at most `tail`."""
        from scipy.special import betaincinv  # slow to import, and scoring never needs it

        hits = np.clip(self.value, 0, 1) * self.size
        misses = self.size - hits
        low = np.where(hits == 0, 0, betaincinv(hits, misses + 1, tail))
        return low, np.where(misses == 0, 1, betaincinv(hits + 1, misses, 1 - tail))


@dataclass(frozen=True)
class Rates:
    """Error rates of one classifier by one method.

    errors: the share of each class that is misclassified.
    risks: the mean loss in each class, which equals `errors` when there are no costs.
    worst: the largest loss that each class can suffer.
    """

    errors: Share
    risks: Floats
    worst: Floats
    priors: Floats

    @property
    def overall(self) -> float:
        return float(self.priors @ self.risks)

    def overall_bounds(self) -> tuple[float, float]:
        """The classes' limits added in quadrature (Zou and Donner 2008)."""
        share = Share(self.risks / np.maximum(self.worst, 1e-300), self.errors.size)
        low, high = (
            float(np.linalg.norm(self.priors * self.worst * (limit - share.value)))
            for limit in share.bounds()
        )
        return max(self.overall - low, 0.0), self.overall + high


@dataclass(frozen=True)
class Confusion(Additive):
    """Rows, Σw and Σw² by true class (first axis) and chosen class (second).

    A last column holds the undecided: rows without which their class could not be fitted.
    """

    counts: Floats
    weights: Floats
    squares: Floats

    @classmethod
    def of(cls, rows: Rows, choice: Ints, classes: int) -> Self:
        """`choice` is -1 for an undecided row. Rows of label -1 are left out."""
        side = classes + 1
        cell = np.multiply(rows.label, side, dtype=np.intp)
        cell += choice
        cell += side + 1

        def tally(weight: Floats | None) -> Floats:
            table = np.bincount(cell, weight, side * side).reshape(side, side)
            return np.roll(table[1:], -1, axis=1)

        counts = tally(None)
        if rows.weight is None:
            return cls(counts, counts, counts)
        return cls(counts, tally(rows.weight), tally(rows.weight**2))

    def among(self, kept: Ints) -> Self:
        cells = np.ix_(kept, np.append(kept, -1))
        return type(self)(self.counts[cells], self.weights[cells], self.squares[cells])

    @property
    def matrix(self) -> Floats:
        return self.counts[:, :-1]

    @property
    def undecided(self) -> Floats:
        return self.counts[:, -1]

    @property
    def shares(self) -> Floats:
        """Where each class goes, by weight. A class that was never tested is all undecided."""
        weights = self.weights.astype(float)
        weights[weights.sum(axis=1) == 0, -1] = 1
        return weights / weights.sum(axis=1, keepdims=True)

    def rates(self, priors: Floats, costs: Floats | None) -> Rates:
        wrong = losses(len(priors), None)
        size = Share.of(
            (self.weights * wrong).sum(axis=1),
            (self.squares * wrong).sum(axis=1),
            self.weights.sum(axis=1),
            self.squares.sum(axis=1),
        ).size
        loss = losses(len(priors), costs)
        errors, risks = (self.shares * wrong).sum(axis=1), (self.shares * loss).sum(axis=1)
        return Rates(Share(errors, np.nan_to_num(size, nan=1.0)), risks, loss[:, -1], priors)


def losses(classes: int, costs: Floats | None) -> Floats:
    """The cost matrix with a column for the undecided, who suffer the worst loss of their class."""
    matrix = 1 - np.eye(classes) if costs is None else costs
    return np.column_stack([matrix, matrix.max(axis=1)])


def guessing_risk(priors: Floats, costs: Floats | None) -> float:
    """The overall rate of the best rule that ignores the features: always the same class."""
    return float((priors @ losses(len(priors), costs)[:, :-1]).min())


def normal_theory_errors(distance_squared: float, priors: Floats, costs: Floats | None) -> Floats:
    """The error in each of two normal classes with one covariance, this far apart."""
    from scipy.special import ndtr

    loss = losses(2, costs)
    stakes = priors * np.maximum([loss[0, 1] - loss[0, 0], loss[1, 0] - loss[1, 1]], 1e-300)
    threshold = np.log(stakes[0] / stakes[1]) * np.array([1, -1])
    distance = np.sqrt(max(distance_squared, 1e-300))
    return ndtr(-distance / 2 - threshold / distance)
