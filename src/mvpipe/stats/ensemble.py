"""The normals of many bootstrap replicates, scored all at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mvpipe.stats.covariance import whiten
from mvpipe.stats.normals import Normals, homogeneous
from mvpipe.stats.passes import block_rows
from mvpipe.stats.rows import Floats, Ints
from mvpipe.stats.terms import pack, quadratic_terms


@dataclass(frozen=True, eq=False)
class Ensemble:
    """R refits of `original`. means: (R, K, p). covariances: (R, K, p, p), or (R, 1, p, p)."""

    original: Normals
    means: Floats
    covariances: Floats

    @property
    def log_determinants(self) -> Floats:
        return self._factors[1]

    @property
    def block_rows(self) -> int:
        return block_rows(self.means.shape[0] * self.means.shape[1])

    def marginal(self, columns: Ints) -> Self:
        if len(columns) == self.means.shape[-1]:
            return self
        covariances = self.covariances[..., columns[:, None], columns]
        return type(self)(self.original.marginal(columns), self.means[..., columns], covariances)

    def log_likelihoods(self, x: Floats) -> Floats:
        """(K, R, n) −½(D² + log det), less the terms that a shared covariance makes common."""
        u = homogeneous(x, self.original.centre)
        if self.original.shared:
            scores = self._coefficients @ u
        else:
            products = (self._coefficients[:, at] @ terms for at, terms in quadratic_terms(u))
            scores = next(products)
            for product in products:
                scores += product
        return scores.reshape(self.means.shape[1], len(self.means), len(x))

    def bounds(self, distance_squared: Floats) -> tuple[Floats, Floats]:
        """(K, n) limits on −½(D² + log det) in any refit, from D² under the original.

        In the original's whitened space no refit moves a mean by more than `reach`, nor scales a
        squared distance by less than `least` or more than `most`.
        """
        reach, least, most = self._extremes
        distance = np.sqrt(distance_squared)
        low = most * (distance + reach) ** 2 + self.log_determinants.max(axis=0)[:, None]
        high = least * np.maximum(distance - reach, 0) ** 2
        return -0.5 * low, -0.5 * (high + self.log_determinants.min(axis=0)[:, None])

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        return whiten(self.covariances)

    @cached_property
    def _extremes(self) -> tuple[Floats, Floats, Floats]:
        whiteners = self.original.whiteners
        shifts = whiteners @ (self.means - self.original.means)[..., None]
        reach = np.sqrt((shifts**2).sum(axis=-2).max(axis=0))
        variances = np.linalg.eigvalsh(whiteners @ self.covariances @ whiteners.mT)
        return reach, 1 / variances[..., -1:].max(axis=0), 1 / variances[..., :1].min(axis=0)

    @cached_property
    def _coefficients(self) -> Floats:
        """(K·R, terms), of the features if the covariance is shared, else of their products."""
        whiteners = self._factors[0]
        z = whiteners @ (self.means - self.original.centre)[..., None]
        if self.original.shared:
            constants = -0.5 * (z**2).sum(axis=-2)
            coefficients = np.concatenate([constants, (whiteners.mT @ z)[..., 0]], axis=-1)
        else:
            maps = np.concatenate([-z, whiteners], axis=-1)
            coefficients = -0.5 * pack(maps.mT @ maps)
            coefficients[..., 0] -= 0.5 * self.log_determinants
        return coefficients.swapaxes(0, 1).reshape(-1, coefficients.shape[-1])
