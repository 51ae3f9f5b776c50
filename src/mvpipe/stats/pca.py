"""Principal components."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mvpipe.errors import NotEstimableError
from mvpipe.stats.covariance import orient, standardise, variances
from mvpipe.stats.moments import Moments
from mvpipe.stats.normals import homogeneous
from mvpipe.stats.rows import Floats


@dataclass(frozen=True)
class Components:
    """variances: (p,), falling. loadings: (p, p), a unit row for each component.

    A row's scores are loadings @ ((x − mean) / scale).
    """

    variances: Floats
    loadings: Floats
    mean: Floats
    scale: Floats

    @classmethod
    def of(cls, moments: Moments, *, scale: bool) -> Self:
        covariance = moments.covariance()
        if not (moments.weight > 0 and (variances(covariance) > 0).any()):
            raise NotEstimableError(
                "PCA needs complete rows that differ: one sample has no spread."
            )
        spread, matrix = (
            standardise(covariance) if scale else (np.ones(moments.features), covariance)
        )
        values, vectors = np.linalg.eigh(matrix)
        if values[0] < -1e-8 * values[-1]:
            raise NotEstimableError(
                "The covariance of all rows is indefinite: negative weights give some combination "
                "of features a negative variance."
            )
        return cls(np.maximum(values[::-1], 0), orient(vectors[:, ::-1]).T, moments.mean, spread)

    @property
    def shares(self) -> Floats:
        return self.variances / self.variances.sum()

    def transform(self, x: Floats, components: int | None = None) -> Floats:
        """(n, components) scores; NaN for an incomplete row."""
        return ((self.loadings[:components] / self.scale) @ homogeneous(x, self.mean)[1:]).T
