"""A set of fits put to the test: on the rows they were made from, and on rows held out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np

from mvpipe.stats.confusion import Confusion
from mvpipe.stats.curves import ScoreCounts
from mvpipe.stats.decision import Decision
from mvpipe.stats.discriminant import KINDS, Kind, Recipe
from mvpipe.stats.draws import FOLDS, folds
from mvpipe.stats.groups import members, sort_groups
from mvpipe.stats.jackknife import leave_one_out
from mvpipe.stats.moments import Moments
from mvpipe.stats.passes import Additive, each
from mvpipe.stats.rows import Floats, Ints, Rows
from mvpipe.stats.scores import Scores, Verdict
from mvpipe.stats.training import TRAINING, Fits, Training

Method = Literal["apparent", "jackknife", "tenfold", "split_half"]

EVEN_FIRST = (*range(0, FOLDS, 2), *range(1, FOLDS, 2))


@dataclass(frozen=True)
class Assessment(Additive):
    """Confusions by model and method, and scores by classifier, in training and held out."""

    confusions: dict[tuple[Kind, Method], Confusion]
    training: dict[str, ScoreCounts]
    held_out: dict[str, ScoreCounts]


@dataclass(frozen=True)
class Trial:
    """Rows as judged by fits that did not see them; -1 or NaN where there is no such fit.

    own: the log posterior of the row's own class.
    """

    choice: Ints
    own: Floats

    @classmethod
    def blank(cls, rows: int) -> Self:
        return cls(np.full(rows, -1, np.int16), np.full(rows, np.nan))


@dataclass(frozen=True)
class Examination:
    """One block of rows, examined.

    trials, typicality: by leave-one-out where that has a closed form, else from the ten folds.
    """

    scores: Scores
    trials: dict[Kind, Trial]
    typicality: Floats
    assessment: Assessment


@dataclass(frozen=True)
class Judgement:
    """Rows as one set of fits sees them; -1 or NaN where the model or the row's class is absent."""

    fits: Fits
    rows: Rows
    decisions: Mapping[Kind, Decision]

    @classmethod
    def of(cls, fits: Fits, rows: Rows) -> Self:
        return cls(fits, rows, {kind: model.judge(rows) for kind, model in fits.models.items()})

    def choice(self, kind: Kind) -> Ints:
        if not (model := self.fits.models.get(kind)):
            return np.full(len(self.rows), -1)
        choice = model.kept.take(self.decisions[kind].choice)
        choice[model.place(self.rows.label) < 0] = -1
        return choice

    def own(self, kind: Kind) -> Floats:
        if not (model := self.fits.models.get(kind)):
            return np.full(len(self.rows), np.nan)
        return _own(self.decisions[kind], model.place(self.rows.label))

    def score(self, name: str, target: int) -> Floats:
        """Fisher's F, or a discriminant's log odds of the target against the rest."""
        if name == "fisher" and self.fits.fisher:
            return self.fits.fisher.score(self.rows.x)
        for kind, model in self.fits.models.items():
            if kind == name and target in model.kept:
                return self.decisions[kind].log_odds(model.kept.tolist().index(target))
        return np.full(len(self.rows), np.nan)

    def typicality(self) -> Floats:
        """Of each row for its own class."""
        values = np.full(len(self.rows), np.nan)
        if shells := self.fits.shells:
            for k, index in members(shells.place(self.rows.label), len(shells.kept)):
                alone = shells.only(k)
                values[index] = alone.typicality(alone.measure(self.rows[index]), 0)
        return values


@dataclass(frozen=True, eq=False)
class Study:
    """The fits to all rows, made from `moments`, and the `refits` to the other training sets.

    mix: for each class, the factor on its weights that makes them sum to its prior.
    selectors: those of "fisher", "lda" and "qda" that can score held-out rows of the target.
    observed: `moments` before measurement errors were taken out.
    unfenced: the classes whose outliers a robust fit could not judge.
    """

    recipe: Recipe
    moments: Moments
    fits: Fits
    refits: tuple[Fits, ...]
    target: int | None
    seed: int
    plain: bool
    mix: Floats
    selectors: tuple[str, ...]
    observed: Moments
    unfenced: tuple[int, ...]

    @classmethod
    def of(
        cls, recipe: Recipe, training: Training, target: int | None, kinds: tuple[Kind, ...] = KINDS
    ) -> Self:
        moments = training.moments(0)
        fits = Fits.of(recipe, moments, target, kinds, training.columns(recipe, 0))
        lenient, fitted = replace(recipe, for_folds=True), tuple(fits.models)

        def refit(index: int) -> Fits:
            columns = training.columns(recipe, index)
            aim = target if fits.fisher else None
            return Fits.of(lenient, training.moments(index), aim, fitted, columns)

        refits = tuple(each(refit, range(1, len(TRAINING))))
        totals = training.by_fold.weight.sum(axis=0)
        mix = recipe.priors / np.where(totals == 0, np.inf, totals)
        selectors: tuple[str, ...] = ()
        if target is not None:
            testing = [refits[f] for f in np.flatnonzero(training.by_fold.count[:, target])]
            tested = {name for fold in testing for name in fold.selectors(target)}
            selectors = tuple(name for name in fits.selectors(target) if name in tested)
        seed, plain = training.seed, training.plain
        fences = training.trimming.fences[0].by_class if training.trimming else ()
        seen = training.observed(0), tuple(k for k, fence in enumerate(fences) if fence is None)
        return cls(recipe, moments, fits, refits, target, seed, plain, mix, selectors, *seen)

    @property
    def closed_form(self) -> bool:
        return has_closed_form(self.recipe, plain=self.plain)

    def examine(self, rows: Rows) -> Examination:
        fits = self.fits
        scores = Scores.of(fits.models, fits.shells, rows)
        index, held, tenfold, halves = self._hold_out(rows)

        def in_place(values: Any, blank: float) -> Any:
            placed = np.full(len(rows), blank, values.dtype)
            placed[index] = values
            return placed

        trials: dict[Kind, Trial] = {}
        confusions: dict[tuple[Kind, Method], Confusion] = {}
        confusion = partial(Confusion.of, classes=len(self.recipe.classes))
        for kind, verdict in scores.verdicts.items():
            choice = np.concatenate([part.choice(kind) for part in tenfold])
            confusions[kind, "apparent"] = confusion(rows, verdict.choice)
            if self.closed_form:
                trials[kind] = self._jackknife(rows, verdict)
                confusions[kind, "jackknife"] = confusion(rows, trials[kind].choice)
            else:
                own = np.concatenate([part.own(kind) for part in tenfold])
                trials[kind] = Trial(in_place(choice, -1), in_place(own, np.nan))
            confusions[kind, "tenfold"] = confusion(held, choice)
            choice = np.concatenate([part.choice(kind) for part in halves])
            confusions[kind, "split_half"] = confusion(held, choice)

        if self.plain and fits.shells and scores.shell_measures:
            typicality = fits.shells.leave_one_out(self.moments, rows, scores.shell_measures)
        else:
            typicality = in_place(np.concatenate([part.typicality() for part in tenfold]), np.nan)
        seen = Judgement(fits, rows, {kind: v.decision for kind, v in scores.verdicts.items()})
        counts = self._count(rows, [seen]), self._count(held, tenfold)
        return Examination(scores, trials, typicality, Assessment(confusions, *counts))

    def _hold_out(self, rows: Rows) -> tuple[Ints, Rows, list[Judgement], list[Judgement]]:
        """The fitted rows sorted so that each fold and each half is a slice, which saves copying
        them twice: their index, those rows, and the folds and halves as their refits judge them."""
        turn = np.where(rows.label < 0, -1, np.argsort(EVEN_FIRST).take(folds(rows, self.seed)))
        order, starts = sort_groups(turn, FOLDS)
        index, ends = order[starts[0] :], [start - starts[0] for start in starts]
        held = replace(rows, rank=None)[index]

        def judge(refits: Sequence[Fits], ends: list[int]) -> list[Judgement]:
            parts = zip(refits, pairwise(ends), strict=True)
            return [Judgement.of(fits, held[start:stop]) for fits, (start, stop) in parts]

        tenfold = judge([self.refits[fold] for fold in EVEN_FIRST], ends)
        return index, held, tenfold, judge(self.refits[FOLDS:], ends[:: FOLDS // 2])

    def _jackknife(self, rows: Rows, verdict: Verdict) -> Trial:
        model, divisor = verdict.model, self.recipe.covariance
        view, moments = model.view(rows), self.moments[model.kept]
        likelihoods, estimable = leave_one_out(
            model.normals, moments, divisor, view, verdict.measures
        )
        decision = model.decide(likelihoods)
        choice = np.where(estimable, model.kept.take(decision.choice), -1)
        return Trial(choice, _own(decision, np.where(estimable, view.label, -1)))

    def _count(self, rows: Rows, parts: list[Judgement]) -> dict[str, ScoreCounts]:
        if (target := self.target) is None:
            return {}
        scores = ((name, [part.score(name, target) for part in parts]) for name in self.selectors)
        return {n: ScoreCounts.of(rows, np.concatenate(s), target, self.mix) for n, s in scores}


def has_closed_form(recipe: Recipe, *, plain: bool) -> bool:
    """Whether the jackknife and the bootstrap follow from moments."""
    return plain and not (recipe.shrinkage or recipe.stepwise)


def _own(decision: Decision, place: Ints) -> Floats:
    """The log posterior of each row's class, given by its place in the model; NaN for -1."""
    cell = np.maximum(place, 0, dtype=np.intp) * len(place) + np.arange(len(place))
    own = decision.log_posterior.take(cell)
    own[place < 0] = np.nan
    return own
