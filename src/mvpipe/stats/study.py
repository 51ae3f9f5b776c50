"""A set of fits put to the test: on the rows they were made from, and on rows held out."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from mvpipe.stats.confusion import Confusion
from mvpipe.stats.curves import ScoreCounts
from mvpipe.stats.decision import Decision
from mvpipe.stats.discriminant import KINDS, Kind, Recipe
from mvpipe.stats.draws import FOLDS, folds
from mvpipe.stats.groups import members
from mvpipe.stats.jackknife import leave_one_out
from mvpipe.stats.moments import Moments
from mvpipe.stats.passes import Additive, each
from mvpipe.stats.rows import Floats, Ints, Rows
from mvpipe.stats.scores import Scores
from mvpipe.stats.training import TRAINING, Fits, Training

Method = Literal["apparent", "jackknife", "tenfold", "split_half"]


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


@dataclass(frozen=True, eq=False)
class Study:
    """The fits to all rows, made from `moments`, and the `refits` to the other training sets.

    mix: for each class, the factor on its weights that makes them sum to its prior.
    """

    recipe: Recipe
    moments: Moments
    fits: Fits
    refits: tuple[Fits, ...]
    target: int | None
    seed: int
    plain: bool
    mix: Floats

    @classmethod
    def of(
        cls, recipe: Recipe, training: Training, target: int | None, kinds: tuple[Kind, ...] = KINDS
    ) -> Self:
        def fit(index: int) -> tuple[Moments | None, Fits]:
            moments = training.moments(index)
            return None if index else moments, Fits.of(recipe, moments, target, kinds)

        (moments, fits), *others = each(fit, range(len(TRAINING)))
        assert moments is not None
        refits = tuple(refit for _, refit in others)
        totals = training.by_fold.weight.sum(axis=0)
        mix = recipe.priors / np.where(totals == 0, np.inf, totals)
        return cls(recipe, moments, fits, refits, target, training.seed, training.plain, mix)

    @property
    def closed_form(self) -> bool:
        """Whether the jackknife and the bootstrap follow from moments."""
        return self.plain and not (self.recipe.shrinkage or self.recipe.stepwise)

    def examine(self, rows: Rows) -> Examination:
        fits, classes = self.fits, len(self.recipe.classes)
        scores = Scores.of(fits.models, fits.shells, rows)
        fold = np.where(rows.label < 0, -1, folds(rows, self.seed))
        tenfold, odds, typicality = self._hold_out(rows, fold, self.refits[:FOLDS], fully=True)
        halves = self._hold_out(rows, np.where(fold < 0, -1, fold & 1), self.refits[FOLDS:])[0]
        trials = {
            kind: self._jackknife(kind, rows, scores) for kind in fits.models if self.closed_form
        }
        if self.plain and fits.shells and scores.shell_measures:
            typicality = fits.shells.leave_one_out(self.moments, rows, scores.shell_measures)

        choices: dict[tuple[Kind, Method], Ints] = {}
        for kind, verdict in scores.verdicts.items():
            choices[kind, "apparent"] = verdict.choice
            if kind in trials:
                choices[kind, "jackknife"] = trials[kind].choice
            choices[kind, "tenfold"] = tenfold[kind].choice
            choices[kind, "split_half"] = halves[kind].choice
        seen = self._odds(fits, rows, {kind: v.decision for kind, v in scores.verdicts.items()})
        assessment = Assessment(
            {key: Confusion.of(rows, choice, classes) for key, choice in choices.items()},
            {name: self._count(rows, score) for name, score in seen.items()},
            {name: self._count(rows, odds[name]) for name in seen if name in odds},
        )
        return Examination(scores, trials or tenfold, typicality, assessment)

    def _jackknife(self, kind: Kind, rows: Rows, scores: Scores) -> Trial:
        verdict = scores.verdicts[kind]
        model, divisor = verdict.model, self.recipe.covariance
        view, moments = model.view(rows), self.moments[model.kept]
        likelihoods, estimable = leave_one_out(
            model.normals, moments, divisor, view, verdict.measures
        )
        decision = model.decide(likelihoods)
        choice = np.where(estimable, model.kept.take(decision.choice), -1)
        return Trial(choice, np.where(estimable, _own(decision.log_posterior, view.label), np.nan))

    def _hold_out(
        self, rows: Rows, part: Ints, refits: tuple[Fits, ...], *, fully: bool = False
    ) -> tuple[dict[Kind, Trial], dict[str, Floats], Floats]:
        """Judge each part of the rows by its refit: choices, and `fully`, all else."""
        trials = {kind: Trial.blank(len(rows)) for kind in self.fits.models}
        odds: dict[str, Floats] = {}
        typicality = np.full(len(rows), np.nan)
        for number, index in members(part, len(refits)):
            fits, held = refits[number], rows[index]
            decisions = {
                kind: fits.models[kind].judge(held) for kind in trials if kind in fits.models
            }
            for kind, decision in decisions.items():
                model = fits.models[kind]
                place = model.place(held.label)
                trials[kind].choice[index] = np.where(
                    place < 0, -1, model.kept.take(decision.choice)
                )
                if fully and not self.closed_form:
                    trials[kind].own[index] = _own(decision.log_posterior, place)
            if not fully:
                continue
            for name, score in self._odds(fits, held, decisions).items():
                if name not in odds:
                    odds[name] = np.full(len(rows), np.nan)
                odds[name][index] = score
            if fits.shells and not self.plain:
                measures, place = fits.shells.measure(held), fits.shells.place(held.label)
                for k, own in members(place, len(fits.shells.kept)):
                    typicality[index[own]] = fits.shells.typicality(measures, k)[own]
        return trials, odds, typicality

    def _odds(self, fits: Fits, rows: Rows, decisions: dict[Kind, Decision]) -> dict[str, Floats]:
        """Each classifier's score for the target against the rest."""
        odds: dict[str, Floats] = {"fisher": fits.fisher.score(rows.x)} if fits.fisher else {}
        for kind, decision in decisions.items():
            if self.target in (kept := fits.models[kind].kept.tolist()):
                odds[kind] = decision.log_odds(kept.index(self.target))
        return odds

    def _count(self, rows: Rows, score: Floats) -> ScoreCounts:
        assert self.target is not None
        return ScoreCounts.of(rows, score, self.target, self.mix)


def _own(values: Floats, label: Ints) -> Floats:
    """From (K, n) values, that of each row's class; NaN for a label of -1."""
    own = values.take(np.maximum(label, 0, dtype=np.intp) * len(label) + np.arange(len(label)))
    return np.where(label < 0, np.nan, own)
