"""Fisher's discriminant between one class and all the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mvpipe.errors import NotEstimableError
from mvpipe.stats.covariance import is_regular, require_regular, shrink, variances, whiten
from mvpipe.stats.discriminant import Recipe
from mvpipe.stats.moments import Moments
from mvpipe.stats.rows import Floats, Ints


@dataclass(frozen=True, eq=False)
class FisherAxis:
    """F = offset + coefficients·x, with coefficients = (Σ_target + Σ_rest)⁻¹(μ_target − μ_rest).

    F is 0 midway between the means. `power` is (μ_target − μ_rest)²/(σ²_target + σ²_rest) for each
    feature alone, and `separation` is the same for F.
    """

    columns: Ints
    coefficients: Floats
    offset: float
    power: Floats
    separation: float

    @classmethod
    def of(cls, recipe: Recipe, moments: Moments, target: int, columns: Ints) -> Self:
        if len(moments) < 2:
            raise NotEstimableError("There is only one class, and a discriminant needs two.")
        rest = moments[np.arange(len(moments)) != target].total()
        pair = Moments.stack([moments[target], rest]).select(columns)
        if not (pair.weight > 0).all():
            raise NotEstimableError("Fisher's discriminant needs the target class and another.")
        spread = pair.covariance(recipe.covariance).sum(axis=0)
        spread = shrink(spread, recipe.shrinkage, pair.effective_size.sum())
        if not is_regular(spread) and (fewer := recipe.spared(spread[None], columns)) is not None:
            return cls.of(recipe, moments, target, fewer)
        require_regular(spread, recipe.names(columns), "of the target and the rest")
        whitener, shift = whiten(spread)[0], pair.mean[0] - pair.mean[1]
        coefficients = whitener.T @ (whitener @ shift)
        offset = float(-coefficients @ pair.mean.mean(axis=0))
        return cls(
            columns, coefficients, offset, shift**2 / variances(spread), float(coefficients @ shift)
        )

    def score(self, x: Floats) -> Floats:
        chosen = x if len(self.columns) == x.shape[1] else x[:, self.columns]
        return chosen @ self.coefficients + self.offset
