"""Stepwise selection of features by Wilks' lambda."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from mvpipe.stats.covariance import standardise, variances
from mvpipe.stats.moments import Moments
from mvpipe.stats.rows import Floats, Ints

ENTER, REMOVE = 0.05, 0.10

# A feature cannot enter when those already in leave less than this share of its variance.
TOLERANCE = 1e-8


@dataclass(frozen=True)
class Step:
    """One feature entered or was removed, with this partial F, leaving this Wilks' lambda."""

    feature: int
    entered: bool
    f: float
    p: float
    wilks: float


@dataclass(frozen=True)
class Stepwise:
    history: tuple[Step, ...]
    selected: Ints


def select_stepwise(moments: Moments) -> Stepwise:
    """Remove the weakest feature if it has p > 0.10, else enter the strongest if p < 0.05."""
    moments = moments[moments.weight > 0].effective()
    if len(moments) < 2:  # nothing to select by, and the class's own normal still needs features
        return Stepwise((), np.arange(moments.features))
    between_df, within_df = len(moments) - 1, moments.weight.sum() - len(moments)
    scatter = moments.scatter.sum(axis=0)
    spread, within = standardise(scatter)
    total = within + moments.between_scatter() / np.outer(spread, spread)
    inside, wilks = np.zeros(moments.features, bool), 1.0
    history: list[Step] = []
    while len(history) < 4 * moments.features:
        # The sweeps leave residual sums of squares on the diagonals, inverted for those inside.
        usable = inside | ((variances(within) > TOLERANCE) & (within_df - inside.sum() >= 1))
        ratio = np.divide(variances(total), variances(within), np.ones(len(inside)), where=usable)
        df = np.maximum(within_df - inside.sum() + inside, 1)
        f = np.maximum(np.where(inside, 1 / ratio, ratio) - 1, 0) * df / between_df
        p = fdtrc(between_df, df, f)
        j = int(np.where(inside, f, np.inf).argmin())
        if not (inside[j] and p[j] > REMOVE):
            j = int(np.where(inside, -1, f).argmax())
            if inside[j] or not p[j] < ENTER:
                break
        wilks /= ratio[j]
        _sweep(within, j)
        _sweep(total, j)
        inside[j] = not inside[j]
        history.append(Step(j, bool(inside[j]), float(f[j]), float(p[j]), float(wilks)))
    return Stepwise(tuple(history), np.flatnonzero(inside))


def differing_spreads(moments: Moments, selected: Ints) -> Ints:
    """The unselected features in which one class is over twice as wide as another, beyond doubt."""
    moments = moments[moments.effective_size > 2]
    if len(moments) < 2:
        return selected[:0]
    variance, df = variances(moments.covariance()), moments.effective_size - 1
    widest = variance.max(axis=0)
    ratio = widest / np.maximum(variance.min(axis=0), 1e-12 * widest + 1e-300)
    p = fdtrc(df[variance.argmax(axis=0)], df[variance.argmin(axis=0)], ratio)
    searched = moments.features * len(moments) * (len(moments) - 1)
    return np.setdiff1d(np.flatnonzero((ratio > 4) & (p * searched < 0.01)), selected)


def _sweep(matrix: Floats, j: int) -> None:
    """Goodnight's (1979) sweep, in place: it regresses on feature j, or undoes that."""
    pivot = matrix[j, j]
    row, column = matrix[j] / pivot, matrix[:, j].copy()
    matrix -= np.outer(column, row)
    matrix[j], matrix[:, j], matrix[j, j] = row, -column / pivot, 1 / pivot
