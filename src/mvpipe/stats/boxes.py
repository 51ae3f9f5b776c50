"""Baselines for a discriminant to beat: a window on one feature, and a box of cuts on all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mvpipe.stats.curves import Goal, achieved
from mvpipe.stats.draws import folds
from mvpipe.stats.rows import Flags, Floats, Ints, Rows

# Cuts fall between this many equal shares of the target.
STEPS = 200


@dataclass(frozen=True)
class Box:
    """Selects low ≤ x < high in every feature; an open side is infinite."""

    low: Floats
    high: Floats

    def holds(self, x: Floats) -> Flags:
        return np.logical_and.reduce((x >= self.low) & (x < self.high), axis=1)


@dataclass(frozen=True)
class Baseline:
    """A box tuned on all rows, and what boxes tuned on either half achieve on the other."""

    box: Box
    efficiency: float
    purity: float
    purity_interval: tuple[float, float]


@dataclass(frozen=True)
class Candidates:
    """Boxes, each with the weight of the target and of the rest inside it."""

    box: Callable[[int], Box]
    target: Floats
    rest: Floats
    whole: float

    def best(self, goal: Goal, wanted: float) -> Box | None:
        """Among those that reach the goal, the best in the other measure."""
        efficiency = self.target / self.whole
        purity = self.target / np.maximum(self.target + self.rest, 1e-300)
        measure, other = (purity, efficiency) if goal == "purity" else (efficiency, purity)
        enough = (measure >= wanted - 1e-12) & (self.target > 0)
        return self.box(int(np.where(enough, other, -np.inf).argmax())) if enough.any() else None


@dataclass(frozen=True, eq=False)
class Grid:
    """Rows placed between quantiles of the target.

    edges: (p, STEPS + 3). cells: (p, n). weights: (2, n) as a row of the target, and of the rest.
    """

    edges: Floats
    cells: Ints
    weights: Floats

    @classmethod
    def of(cls, rows: Rows, target: int) -> Self:
        chosen = rows.label == target
        inner = np.quantile(rows.x[chosen], np.linspace(0, 1, STEPS + 1), axis=0).T
        inner[:, -1] = np.nextafter(inner[:, -1], np.inf)
        edges = np.pad(inner, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        cells = np.array([e.searchsorted(x, "right") for e, x in zip(inner, rows.x.T, strict=True)])
        return cls(edges, cells, rows.weights * np.array([chosen, ~chosen]))

    @cached_property
    def windows(self) -> Candidates:
        """Every window on every feature."""
        below = np.pad(self._histograms(slice(None)).cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
        marks = np.unique(np.r_[0, 1 : STEPS + 2 : 1 + len(self.edges) // 25, STEPS + 1, STEPS + 2])
        lows, highs = (marks[i] for i in np.triu_indices(len(marks), 1))
        target, rest = (below[:, :, highs] - below[:, :, lows]).reshape(2, -1)

        def box(number: int) -> Box:
            feature, pair = divmod(number, len(lows))
            sides = self._open()
            sides[:, feature] = lows[pair], highs[pair]
            return self._box(sides)

        return Candidates(box, target, rest, self.weights[0].sum())

    @cached_property
    def boxes(self) -> Candidates:
        """Ever smaller boxes, each peeled from the last at the side that sheds the most of the
        rest for each row of the target (after Friedman and Fisher 1999); and the windows."""
        sides, inside = self._open(), np.arange(self.cells.shape[1])
        histograms, whole = self._histograms(inside), self.weights[0].sum()
        trail, totals = [], []
        while (kept := histograms[:, 0].sum(axis=1))[0] > 0.01 * whole:
            trail.append(sides.copy())
            totals.append(kept)
            shed = np.stack(
                [histograms.cumsum(axis=2), histograms[..., ::-1].cumsum(axis=2)[..., ::-1]], 1
            )
            patient = (shed[0] <= 0.05 * kept[0] + whole / STEPS) & (
                shed[1] > 1e-9 * self.weights[1].sum()
            )
            merit = np.where(patient, shed[1] / (np.maximum(shed[0], 0) + whole / STEPS), 0)
            if not merit.any():
                break
            side, feature, cell = np.unravel_index(merit.argmax(), merit.shape)
            sides[side, feature] = cell + 1 - side
            cells = self.cells[feature, inside]
            stays = (cells >= sides[0, feature]) & (cells < sides[1, feature])
            histograms -= self._histograms(inside[~stays])
            inside = inside[stays]
        (target, rest), windows = np.transpose(totals), self.windows

        def box(number: int) -> Box:
            return (
                self._box(trail[number])
                if number < len(trail)
                else windows.box(number - len(trail))
            )

        return Candidates(box, np.r_[target, windows.target], np.r_[rest, windows.rest], whole)

    def _histograms(self, index: Ints | slice) -> Floats:
        """(2, p, STEPS + 2) weights of these rows in each cell."""
        p, width = len(self.edges), STEPS + 2
        cells = (self.cells[:, index] + np.arange(p)[:, None] * width).ravel()
        sums = [np.bincount(cells, np.tile(w, p), p * width) for w in self.weights[:, index]]
        return np.reshape(sums, (2, p, width))

    def _open(self) -> Ints:
        return np.array([[0], [STEPS + 2]]).repeat(len(self.edges), axis=1)

    def _box(self, sides: Ints) -> Box:
        return Box(*self.edges[np.arange(len(self.edges)), sides])


class Baselines:
    """Windows and boxes for a sample whose weights give each class its prior."""

    def __init__(self, sample: Rows, target: int, seed: int) -> None:
        odd = folds(sample, seed) % 2 == 1
        self._halves, self._target = (sample.where(odd), sample.where(~odd)), target
        parts = (sample, *self._halves)
        possible = all(rows.weights[rows.label == target].sum() > 0 for rows in parts)
        self._grids = [Grid.of(rows, target) for rows in parts if possible]

    def window(self, goal: Goal, wanted: float) -> Baseline | None:
        return self._tested([grid.windows.best(goal, wanted) for grid in self._grids])

    def box(self, goal: Goal, wanted: float) -> Baseline | None:
        return self._tested([grid.boxes.best(goal, wanted) for grid in self._grids])

    def _tested(self, boxes: list[Box | None]) -> Baseline | None:
        if not boxes or boxes[0] is None:
            return None
        tested = self._halves[::-1]
        inside = [
            box.holds(rows.x) if box else np.zeros(len(rows), bool)
            for box, rows in zip(boxes[1:], tested, strict=True)
        ]
        rows = Rows.concatenate(tested)
        point = achieved(rows, np.concatenate(inside), self._target, np.ones(rows.label.max() + 1))
        return Baseline(boxes[0], max(point.efficiency, 0), point.purity, point.purity_interval)
