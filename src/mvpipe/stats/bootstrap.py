"""Bootstrap error rates in two passes: the moments of every replicate, then out-of-bag choices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mvpipe.stats.confusion import Confusion, Rates, Share, losses
from mvpipe.stats.covariance import is_regular
from mvpipe.stats.decision import first_largest
from mvpipe.stats.discriminant import ClassModel, Discriminant
from mvpipe.stats.draws import Multipliers
from mvpipe.stats.ensemble import Ensemble
from mvpipe.stats.groups import members
from mvpipe.stats.moments import Divisor, Moments
from mvpipe.stats.normals import homogeneous
from mvpipe.stats.passes import block_rows
from mvpipe.stats.rows import Flags, Floats, Ints, Rows
from mvpipe.stats.terms import PANEL, term_count, unpack, weighted_sums

# Replicates are worked through in chunks whose covariances hold at most this many numbers.
CHUNK_NUMBERS = 2**22


@dataclass(frozen=True, eq=False)
class Resampling:
    """The bootstrap replicates of rows whose classes have these (K, p) means."""

    means: Floats
    replicates: int
    seed: int

    @cached_property
    def multipliers(self) -> Multipliers:
        return Multipliers(self.seed, self.replicates)

    @property
    def block_rows(self) -> int:
        return min(2**16, block_rows(sum(self.means.shape), 2**21))

    @property
    def chunks(self) -> list[range]:
        classes, p = self.means.shape
        size = max(CHUNK_NUMBERS // (classes * (p + 1) ** 2), 1)
        return [range(self.replicates)[r : r + size] for r in range(0, self.replicates, size)]

    def sums(self, rows: Rows, chunk: range) -> Floats:
        """(K, terms + 2, R): each class's weighted terms, Σw² and count, in each replicate."""
        classes, p = self.means.shape
        sums = np.zeros((classes, term_count(p + 1) + 2, len(chunk)))
        starts, size = self.multipliers.starts(rows), block_rows(len(chunk) + PANEL, 2**20)
        for k, index in members(rows.label, classes):
            own = rows[index]
            u = homogeneous(own.x, self.means[k])
            for start in range(0, len(index), size):
                part = slice(start, start + size)
                multipliers = self.multipliers.values(starts[index[part]], chunk)
                if own.weight is not None:
                    w = own.weight[part]
                    sums[k, -2:] += np.stack([w**2, w != 0]) @ multipliers
                    multipliers *= w[:, None]
                sums[k, :-2] += weighted_sums(u[:, part], multipliers)
        if rows.weight is None:
            sums[:, -2:] = sums[:, :1]
        return sums

    def moments(self, sums: Floats) -> Moments:
        """(R, K) moments from the `sums` of all rows."""
        sums = sums.transpose(2, 0, 1)
        gram = unpack(sums[..., :-2], self.means.shape[1] + 1)
        origin = np.broadcast_to(self.means, gram[..., 0, 1:].shape)
        sizes = sums[..., -1], gram[..., 0, 0], sums[..., -2]
        return Moments(*sizes, origin, gram[..., 0, 1:], gram[..., 1:, 1:])


def refit(model: ClassModel, replicates: Moments, divisor: Divisor) -> tuple[Flags, Ensemble]:
    """Which of the (R, K) replicates can be fitted as `model` was, and those fits."""
    moments = replicates[:, model.kept]
    shared = model.normals.shared
    covariances = (
        moments.pooled_covariance(divisor)[:, None] if shared else moments.covariance(divisor)
    )
    # Sums are taken about the original means, so what a constant column leaves is not quite 0.
    left = covariances.diagonal(axis1=-2, axis2=-1) / model.normals.covariances.diagonal(0, 1, 2)
    fitted = is_regular(covariances) & (left > 1e-12).all(axis=2) & (moments.weight > 0)
    regular = np.asarray(fitted.all(axis=1))
    return regular, Ensemble(model.normals, moments.mean[regular], covariances[regular])


@dataclass(frozen=True, eq=False)
class OutOfBag:
    """Tests each row on the refits of one chunk that left it out.

    regular: which of all the replicates, in every chunk, could be fitted.
    """

    model: Discriminant
    ensemble: Ensemble
    multipliers: Multipliers
    chunk: range
    regular: Flags

    def tally(self, rows: Rows) -> Floats:
        """(K, K) weights by true and chosen class. Over all chunks each row adds its weight once,
        split as its choices were, unless it was never left out."""
        classes = len(self.model.kept)
        if not len(self.ensemble.means):
            return np.zeros((classes, classes))
        rows = self.model.view(rows).fitted()
        starts = self.multipliers.starts(rows)
        here, overall = (times.take(starts) for times in self._times_left_out)
        choice, settled = self._unanimous(rows)
        votes = (np.arange(classes)[:, None] == choice) * here
        doubtful = np.flatnonzero(~settled)
        for start in range(0, len(doubtful), self.ensemble.block_rows):
            index = doubtful[start : start + self.ensemble.block_rows]
            votes[:, index] = self._votes(rows[index].x, starts[index])
        votes *= rows.weights / np.maximum(overall, 1)
        label = rows.label.astype(np.intp)
        return np.stack([np.bincount(label, vote, classes) for vote in votes], axis=1)

    def _unanimous(self, rows: Rows) -> tuple[Ints, Flags]:
        """A choice for each row, and whether it is provably that of every refit.

        In a large catalog the refits barely differ, and this settles all rows but those that lie
        near a boundary at the cost of scoring them once.
        """
        if self.ensemble.few:
            return np.zeros(len(rows), int), np.zeros(len(rows), bool)
        low, high = self.ensemble.bounds(self.model.normals.measure(rows).distance_squared)
        low, high = self.model.decide(low).joint, self.model.decide(high).joint
        if self.model.costs is not None:
            top, gains = high.max(axis=0), -self.model.costs.T
            low, high = gains @ np.exp(high - top), gains @ np.exp(low - top)
        return first_largest(low), (high >= low.max(axis=0)).sum(axis=0) == 1

    def _votes(self, x: Floats, starts: Ints) -> Floats:
        """(K, n): how many of the refits that left a row out give it to each class."""
        drawn = (self.multipliers.values(starts, self.chunk) != 0).T[self.regular[self.chunk]]
        choices = self.model.decide(self.ensemble.log_likelihoods(x, ~drawn)).choice
        choices |= -drawn.view(np.int8)
        classes = np.arange(len(self.model.kept), dtype=choices.dtype)[:, None, None]
        return (choices == classes).sum(axis=1, dtype=np.uint16)

    @cached_property
    def _times_left_out(self) -> tuple[Floats, Floats]:
        here = self.regular & np.isin(np.arange(len(self.regular)), self.chunk)
        return self.multipliers.times_left_out(here), self.multipliers.times_left_out(self.regular)


@dataclass(frozen=True)
class BootstrapRates:
    """`singular` of the `replicates` could not be fitted, and were left out."""

    replicates: int
    singular: int
    out_of_bag: Rates
    rates_632: Rates
    rates_632plus: Rates
    error_632plus: float

    @classmethod
    def of(cls, model: Discriminant, apparent: Confusion, tally: Floats, regular: Flags) -> Self:
        """From the apparent confusion among the model's classes and the out-of-bag `tally`."""
        priors, classes = model.priors, len(model.kept)
        weights = np.column_stack([tally, np.zeros(classes)])
        inside = apparent.rates(priors, model.costs)
        outside = Confusion(weights, weights, np.abs(weights)).rates(priors, model.costs)
        # With no information, every class would be shared out as all rows are.
        chosen = priors @ apparent.shares
        blind_errors, blind = losses(classes, None) @ chosen, losses(classes, model.costs) @ chosen

        def rates(errors: Floats, risks: Floats) -> Rates:
            size = apparent.weights.sum(axis=1) ** 2 / apparent.squares.sum(axis=1)
            return Rates(Share(errors, size), risks, inside.worst, priors)

        errors, risks = (inside.errors.value, outside.errors.value), (inside.risks, outside.risks)
        return cls(
            len(regular),
            int((~regular).sum()),
            rates(errors[1], risks[1]),
            rates(rule_632(*errors), rule_632(*risks)),
            rates(rule_632plus(*errors, blind_errors), rule_632plus(*risks, blind)),
            float(rule_632plus(priors @ risks[0], priors @ risks[1], priors @ blind)),
        )

    @property
    def error_out_of_bag(self) -> float:
        return self.out_of_bag.overall

    @property
    def error_632(self) -> float:
        return self.rates_632.overall

    @property
    def class_errors_632plus(self) -> Floats:
        return self.rates_632plus.errors.value


def rule_632(apparent: Floats, out_of_bag: Floats) -> Floats:
    return 0.368 * apparent + 0.632 * out_of_bag


def rule_632plus(apparent: Floats, out_of_bag: Floats, no_information: Floats) -> Floats:
    """Efron and Tibshirani (1997), with the relative overfitting clipped to [0, 1]."""
    excess = np.maximum(np.minimum(out_of_bag, no_information) - apparent, 0)
    overfitting = excess / np.where(excess > 0, no_information - apparent, 1)
    correction = excess * 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)
    return rule_632(apparent, out_of_bag) + correction
