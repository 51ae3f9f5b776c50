"""Canonical discriminant analysis: the directions along which class means differ most."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mvpipe.errors import NotEstimableError
from mvpipe.stats.covariance import orient, require_regular, variances, whiten
from mvpipe.stats.moments import Moments
from mvpipe.stats.rows import Floats


@dataclass(frozen=True)
class Canonical:
    """min(K − 1, p) axes, scaled to a variance of 1 within classes. Matrices are (p, axes).

    eigenvalues: between-class over within-class sum of squares along each axis.
    raw: coefficients of the features; standardised: of features scaled within classes.
    structure: the correlation of each feature with each axis, within classes.
    centroids: (K, axes) the class means.
    """

    eigenvalues: Floats
    raw: Floats
    standardised: Floats
    structure: Floats
    centroids: Floats
    centre: Floats

    @classmethod
    def of(cls, moments: Moments, features: Sequence[str], within: Floats | None = None) -> Self:
        """`within` stands in for the pooled covariance, to give the axes of a shrunk LDA."""
        if len(moments) < 2:
            raise NotEstimableError("There is only one class, and comparing classes needs two.")
        within = moments.pooled_covariance() if within is None else within
        require_regular(within, features, "within classes")
        whitener = whiten(within)[0]
        between = moments.between_scatter() / moments.divisor("unbiased").sum()
        values, vectors = np.linalg.eigh(whitener @ between @ whitener.T)
        axes = min(len(moments) - 1, moments.features)
        spread = np.sqrt(variances(within))[:, None]
        raw = orient(whitener.T @ vectors[:, ::-1][:, :axes])
        centre = moments.total().mean
        eigenvalues, centroids = np.maximum(values[::-1][:axes], 0), (moments.mean - centre) @ raw
        return cls(eigenvalues, raw, raw * spread, within @ raw / spread, centroids, centre)

    @property
    def correlations(self) -> Floats:
        return np.sqrt(self.eigenvalues / (1 + self.eigenvalues))

    @property
    def shares(self) -> Floats:
        return self.eigenvalues / (self.eigenvalues.sum() or 1)

    def transform(self, x: Floats) -> Floats:
        return (x - self.centre) @ self.raw
