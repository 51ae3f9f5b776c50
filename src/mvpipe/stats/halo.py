"""The halo: rows outside the target class that look as if they belonged to it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from mvpipe.errors import NotEstimableError
from mvpipe.stats.bootstrap import refit
from mvpipe.stats.decision import first_largest
from mvpipe.stats.discriminant import ClassModel, Discriminant, Kind, Recipe
from mvpipe.stats.ensemble import Ensemble
from mvpipe.stats.groups import patterns
from mvpipe.stats.moments import Moments
from mvpipe.stats.normals import Measures
from mvpipe.stats.passes import Additive, each
from mvpipe.stats.rows import Flags, Floats, Ints, Rows
from mvpipe.stats.scores import Scores
from mvpipe.stats.training import Fits
from mvpipe.stats.typicality import Shells, shell_radius_squared

Rule = Literal["shell", "lda", "qda", "nearer"]
RULES: tuple[Rule, ...] = ("shell", "lda", "qda", "nearer")


@dataclass(frozen=True)
class Sideband(Additive):
    """A count of the background that assumes no distribution for it, only that it is smooth.

    Of the complete rows: those that the shell rule picks, all inside the shell, and those in a band
    around it that has the same volume.
    """

    picked: int
    inside: int
    around: int

    @property
    def expected(self) -> float:
        """How many rows the rule would pick if the shell were as crowded as the band."""
        return self.around * self.picked / self.inside if self.inside else self.around


@dataclass(frozen=True, eq=False)
class HaloRules:
    """The four rules for a target.

    shell: within the target's shell at `level`, and denser under it than under any other class.
    lda, qda: that model gives the row to the target.
    nearer: the target's centre is the nearest under the pooled covariance.
    """

    fits: Fits
    recipe: Recipe
    target: int
    level: float

    def model(self, rule: Rule) -> ClassModel:
        """The fit that a rule rests on, or the reason that there is none."""
        kind: Kind = "qda" if rule == "qda" else "lda"
        model = self.fits.shells if rule == "shell" else self.fits.models.get(kind)
        if not len(self.fits.columns):
            raise NotEstimableError("Stepwise selection found no feature to judge rows by.")
        if model is None and rule != "shell":
            raise NotEstimableError(
                f"The rule {rule} needs {kind.upper()}. {self.fits.reasons[kind]}"
            )
        if model is None or self.target not in model.kept:
            name = self.recipe.classes[self.target]
            raise NotEstimableError(
                f'The rule {rule} needs a covariance for class "{name}", which has too few rows, '
                "or features that are constant or dependent."
            )
        return model

    @cached_property
    def possible(self) -> tuple[Rule, ...]:
        """The rules that have a fit to rest on."""
        rules = []
        for rule in RULES:
            with suppress(NotEstimableError):
                self.model(rule)
                rules.append(rule)
        return tuple(rules)

    def passes(self, rule: Rule, scores: Scores) -> Flags:
        """Which of the scored rows pass, whatever their own class."""
        model = self.model(rule)
        measures = (
            scores.shell_measures
            if rule == "shell"
            else scores.verdicts["qda" if rule == "qda" else "lda"].measures
        )
        assert measures is not None
        own, used = self.place(model), measures.features_used
        likelihoods = -measures.distance_squared if rule == "nearer" else measures.log_density
        chosen = (self.choice(rule, model, likelihoods) == own) & (used > 0)
        if isinstance(model, Shells):
            chosen &= self._shell_volumes(model, measures) < 0
        return chosen

    def sideband(self, scores: Scores, picked: Flags) -> Sideband:
        """Of scored rows outside the target, of which the shell rule `picked` these."""
        shells, measures = self.model("shell"), scores.shell_measures
        assert isinstance(shells, Shells) and measures is not None
        complete = measures.features_used == len(shells.columns)
        volume = self._shell_volumes(shells, measures)
        groups = picked, volume < 0, (volume >= 0) & (volume < 1)
        return Sideband(*(int((group & complete).sum()) for group in groups))

    def distance_squared(self, scores: Scores) -> Floats:
        """From the target, under its own normal, else QDA's or LDA's; empty if none fits it."""
        verdicts = [(v.model, v.measures) for v in reversed(scores.verdicts.values())]
        for model, measures in ((self.fits.shells, scores.shell_measures), *verdicts):
            if model and measures and self.target in model.kept:
                return measures.distance_squared[self.place(model)]
        return np.zeros(0)

    def expected_by_chance(
        self, counts: Floats, seed: int, draws: int = 2**16, *, outside: int | None = None
    ) -> float:
        """How many rows the other classes' normals put into the shell halo, given their `counts`.

        If the halo is sought among more rows than those (`outside`), the rest are taken to be
        like them.

        This is importance sampling from the target's normal, widened to reach the edge of the
        shell. Where the rule passes no other class is denser, which keeps the weights bounded.
        """
        shells = self.model("shell")
        assert isinstance(shells, Shells)
        own, p, random = self.place(shells), len(shells.columns), np.random.default_rng(seed)
        draws = min(draws, 2**23 // (p + len(counts)))
        widen = 1 + 6 / (p + 1)
        radius = shell_radius_squared(self.level, shells.sizes[own], p)
        z = random.standard_normal((draws, p)) * np.sqrt(widen)
        factor = np.linalg.cholesky(shells.normals.covariances[own])
        measures = shells.normals.measure(Rows.unlabelled(shells.normals.means[own] + z @ factor.T))
        density, distance = measures.log_density, measures.distance_squared[own]
        inside = (first_largest(density) == own) & (distance < radius)
        proposal = density[own] + 0.5 * (distance * (1 - 1 / widen) - p * np.log(widen))
        shares = np.exp((density - proposal)[:, inside]).sum(axis=1) / draws
        scale = 1 if outside is None else outside / np.delete(counts, self.target).sum()
        return float(np.delete(shares * counts[shells.kept], own).sum() * scale)

    def poll(
        self, rule: Rule, chunks: Iterable[Moments], candidates: Callable[[], Iterable[Rows]]
    ) -> tuple[Floats | None, int]:
        """The share of the bootstrap's refits that keep each candidate, and how many there are.

        One of the `chunks` of replicates is held at a time, and each reads the candidates anew.
        """
        votes: Floats | float = 0
        jurors = 0
        for replicates in chunks:
            jury = self.jury(rule, replicates)
            votes += np.concatenate(list(each(jury.votes, candidates())))
            jurors += len(jury)
        return np.divide(votes, jurors) if jurors else None, jurors

    def jury(self, rule: Rule, replicates: Moments) -> "Jury":
        """The rule as refitted in these (R, K) bootstrap replicates."""
        model, radii = self.model(rule), None
        replicates = replicates.select(model.columns)
        regular, ensemble = refit(
            model, replicates, "unbiased" if rule == "shell" else self.recipe.covariance
        )
        if rule == "shell":
            sizes = replicates.effective_size[regular, self.target]
            counts = np.arange(len(model.columns) + 1).clip(1)[:, None]
            radii = shell_radius_squared(self.level, np.maximum(sizes, counts + 1e-9), counts)
        return Jury(self, rule, ensemble, radii)

    def choice(self, rule: Rule, model: ClassModel, likelihoods: Floats) -> Ints:
        if rule != "nearer" and isinstance(model, Discriminant):
            return model.decide(likelihoods).choice
        return first_largest(likelihoods)

    def place(self, model: ClassModel) -> int:
        return model.kept.tolist().index(self.target)

    def _shell_volumes(self, shells: Shells, measures: Measures) -> Floats:
        """log₂ of the volume of the ellipsoid through each row, over that of the target's shell."""
        own, used = self.place(shells), measures.features_used
        counts = np.arange(len(shells.columns) + 1).clip(1)
        radii = shell_radius_squared(self.level, shells.sizes[own], counts)
        with np.errstate(divide="ignore"):
            return (
                np.log2(measures.distance_squared[own] / radii.take(used)) * counts.take(used) / 2
            )


@dataclass(frozen=True, eq=False)
class Jury:
    """Refits of one rule. radii: (p + 1, R) squared radius of the shell by number of features."""

    rules: HaloRules
    rule: Rule
    ensemble: Ensemble
    radii: Floats | None

    def __len__(self) -> int:
        return len(self.ensemble.means)

    def votes(self, rows: Rows) -> Floats:
        """How many of the refits keep each row."""
        model = self.rules.model(self.rule)
        own, x, votes = self.rules.place(model), rows.select(model.columns).x, np.zeros(len(rows))
        for columns, index in patterns(x) if len(self) and len(rows) else ():
            if not len(columns):
                continue
            ensemble = self.ensemble.marginal(columns)
            for start in range(0, len(index), ensemble.block_rows):
                part = index[start : start + ensemble.block_rows]
                likelihoods = ensemble.log_likelihoods(x[np.ix_(part, columns)])
                kept = self.rules.choice(self.rule, model, likelihoods) == own
                if self.radii is not None:
                    floor = -0.5 * (self.radii[len(columns)] + ensemble.log_determinants[:, own])
                    kept &= likelihoods[own] > floor[:, None]
                votes[part] = kept.sum(axis=0)
        return votes
