"""The normals of many bootstrap replicates, scored all at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mvpipe.stats.covariance import whiten
from mvpipe.stats.normals import Normals, homogeneous
from mvpipe.stats.passes import block_rows
from mvpipe.stats.rows import Flags, Floats, Ints, Rows, take_rows
from mvpipe.stats.terms import pack, quadratic_terms, terms_pay


@dataclass(frozen=True, eq=False)
class Ensemble:
    """R refits of `original`. means: (R, K, p). covariances: (R, K, p, p), or (R, 1, p, p)."""

    original: Normals
    means: Floats
    covariances: Floats

    @cached_property
    def log_determinants(self) -> Floats:
        return np.linalg.slogdet(self.covariances).logabsdet

    @property
    def block_rows(self) -> int:
        return block_rows(self.means.shape[0] * self.means.shape[1])

    @property
    def few(self) -> bool:
        """Whether these refits are so few and wide that they gain nothing from shared work."""
        return not terms_pay(self.means.shape[-1], len(self.means))

    def marginal(self, columns: Ints) -> Self:
        if len(columns) == self.means.shape[-1]:
            return self
        covariances = self.covariances[..., columns[:, None], columns]
        return type(self)(self.original.marginal(columns), self.means[..., columns], covariances)

    def log_likelihoods(self, x: Floats, wanted: Flags | None = None) -> Floats:
        """(K, R, n) −½(D² + log det), less the terms that a shared covariance makes common.

        Where (R, n) `wanted` is false, the result may be left at 0.
        """
        if self.few and not self.original.shared:
            scores = np.zeros((self.means.shape[1], len(self.means), len(x)))
            for r, refit in enumerate(self._refits):
                index = np.arange(len(x)) if wanted is None else np.flatnonzero(wanted[r])
                measures = refit.measure(Rows.unlabelled(take_rows(x, index)))
                scores[:, r, index] = -0.5 * (measures.distance_squared + measures.log_determinant)
            return scores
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
    def _refits(self) -> list[Normals]:
        return list(map(Normals, self.means, self.covariances))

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
        whiteners = whiten(self.covariances)[0]
        z = whiteners @ (self.means - self.original.centre)[..., None]
        if self.original.shared:
            constants = -0.5 * (z**2).sum(axis=-2)
            coefficients = np.concatenate([constants, (whiteners.mT @ z)[..., 0]], axis=-1)
        else:
            maps = np.concatenate([-z, whiteners], axis=-1)
            coefficients = -0.5 * pack(maps.mT @ maps)
            coefficients[..., 0] -= 0.5 * self.log_determinants
        return coefficients.swapaxes(0, 1).reshape(-1, coefficients.shape[-1])
