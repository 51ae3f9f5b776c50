"""Fitting to all rows and to the training part of each fold, by one route for every kind of fit.

Plain, robust and deconvolved fits differ only in the moments that they hand to the recipe.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from mvpipe.errors import NotEstimableError
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.deconvolution import deconvolve_classes
from mvpipe.stats.discriminant import KINDS, Discriminant, Kind, Recipe
from mvpipe.stats.draws import FOLDS, folds
from mvpipe.stats.fisher import FisherAxis
from mvpipe.stats.moments import Moments
from mvpipe.stats.passes import Additive
from mvpipe.stats.robust import Fences, hold_by_each
from mvpipe.stats.rows import Floats, Ints, Rows
from mvpipe.stats.sample import draw, entrants, sample_size
from mvpipe.stats.typicality import Shells

Fit = TypeVar("Fit")

# The folds that each fit is trained on: all; all but each one; all but the even, and the odd ones.
_FOLD = np.arange(FOLDS)
TRAINING = np.vstack([_FOLD >= 0, _FOLD[:, None] != _FOLD, _FOLD % 2 != 0, _FOLD % 2 != 1])


@dataclass(frozen=True)
class Census(Additive):
    """What the first pass gathers: (FOLDS, K) moments, and the rows that may be in the sample."""

    by_fold: Moments
    entrants: list[Rows]

    @classmethod
    def of(cls, rows: Rows, counts: Floats, seed: int) -> Self:
        """`counts` are the fitted rows of each class in the whole catalog."""
        classes = len(counts)
        moments = _by_fold(rows, folds(rows, seed), classes)
        return cls(moments, [entrants(rows, counts, _sample_size(rows, classes), seed)])

    def sample(self, seed: int) -> Rows:
        rows, classes = Rows.concatenate(self.entrants), self.by_fold.count.shape[1]
        return draw(rows, np.full(classes, _sample_size(rows, classes)), seed)


@dataclass(frozen=True)
class Trimming:
    """The fences of a robust fit, found anew for each training set."""

    fences: tuple[Fences, ...]
    seed: int

    @classmethod
    def of(cls, sample: Rows, classes: int, seed: int, sets: int = len(TRAINING)) -> Self:
        fold = folds(sample, seed)
        found = (Fences.of(sample.where(train[fold]), classes, seed) for train in TRAINING[:sets])
        return cls(tuple(found), seed)

    def moments(self, rows: Rows) -> Moments:
        """(sets, K) moments of the rows of each training set that its fences hold."""
        fold, classes = folds(rows, self.seed), len(self.fences[0].by_class)
        held = hold_by_each(self.fences, rows)
        # The fences differ over few rows, so all the others are summed only once.
        agreed = held.all(axis=0)
        common = _by_fold(replace(rows, label=np.where(agreed, rows.label, -1)), fold, classes)
        index = np.flatnonzero(held.any(axis=0) & ~agreed)
        few, training = rows[index], TRAINING[: len(held)]
        labels = np.where(training[:, fold[index]] & held[:, index], few.label, -1)
        disputed = Moments.stack(
            [Moments.of(few.x, label, classes, few.weight) for label in labels]
        )
        return Moments.stack([common[train].total() for train in training]) + disputed


@dataclass(frozen=True)
class Training:
    """All that fits need of the rows. `trimmed` is the sum of `trimming.moments`, if robust."""

    by_fold: Moments
    sample: Rows
    seed: int
    trimming: Trimming | None = None
    trimmed: Moments | None = None

    @classmethod
    def of(cls, data: Dataset, seed: int, *, robust: bool = False, folded: bool = True) -> Self:
        """The passes over rows in memory. Unless `folded`, only the fit to all rows is needed."""
        counts = data.moments.count
        census = data.summarise(lambda rows: Census.of(rows, counts, seed))
        sample = census.sample(seed)
        if not robust:
            return cls(census.by_fold, sample, seed)
        trimming = Trimming.of(sample, len(counts), seed, len(TRAINING) if folded else 1)
        return cls(census.by_fold, sample, seed, trimming, data.summarise(trimming.moments))

    @property
    def plain(self) -> bool:
        """Whether fits are made from the moments of the rows as they are."""
        return self.trimming is None and self.sample.noise is None

    def observed(self, index: int) -> Moments:
        """For one row of `TRAINING`, the moments of the rows as measured, less any outliers.

        Tests and stepwise selection need these: the errors are part of the noise in the means.
        """
        if self.trimming is None or self.trimmed is None:
            return self.by_fold[TRAINING[index]].total()
        return self.trimming.fences[index].restore(self.trimmed[index])

    def moments(self, index: int) -> Moments:
        """The moments to fit: those observed, with the measurement errors taken out."""
        if self.sample.noise is None:
            return self.observed(index)
        rows = self.sample.where(TRAINING[index][folds(self.sample, self.seed)])
        if self.trimming:
            rows = rows.where(self.trimming.fences[index].hold(rows))
        return deconvolve_classes(self.observed(index), rows)

    def columns(self, recipe: Recipe, index: int) -> Ints | None:
        """The features that the recipe selects; None if it takes them all."""
        return recipe.columns(self.observed(index)) if recipe.stepwise else None


@dataclass(frozen=True, eq=False)
class Fits:
    """Everything fitted to one training set. `reasons` say why any of it is missing."""

    models: dict[Kind, Discriminant]
    shells: Shells | None
    fisher: FisherAxis | None
    columns: Ints
    reasons: dict[str, str]

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        moments: Moments,
        target: int | None,
        kinds: tuple[Kind, ...] = KINDS,
        columns: Ints | None = None,
    ) -> Self:
        columns = recipe.columns(moments) if columns is None else columns
        reasons: dict[str, str] = {}

        def attempt(name: str, fit: Callable[..., Fit], *arguments: object) -> Fit | None:
            try:
                return fit(*arguments)
            except NotEstimableError as error:
                reasons[name] = str(error)
                return None

        fitted = {kind: attempt(kind, recipe.fit, kind, moments, columns) for kind in kinds}
        models = {kind: model for kind, model in fitted.items() if model}
        fisher = None
        if target is not None:
            fisher = attempt("fisher", FisherAxis.of, recipe, moments, target, columns)
        return cls(models, Shells.of(moments, columns), fisher, columns, reasons)

    def selectors(self, target: int) -> list[str]:
        """Which of "fisher", "lda" and "qda" give a score for the target."""
        kinds = [kind for kind, model in self.models.items() if target in model.kept]
        return ["fisher", *kinds] if self.fisher else [*kinds]


def _by_fold(rows: Rows, fold: Ints, classes: int) -> Moments:
    group = np.where(rows.label < 0, -1, fold.astype(np.int32) * classes + rows.label)
    return Moments.of(rows.x, group, FOLDS * classes, rows.weight).reshape(FOLDS, classes)


def _sample_size(rows: Rows, classes: int) -> int:
    return sample_size(classes, rows.x.shape[1], noisy=rows.noise is not None)
