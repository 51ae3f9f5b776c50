"""The multivariate normal distribution as an object."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mvpipe.errors import MvpipeError, NotEstimableError, suggest
from mvpipe.stats.covariance import dependent_features, require_regular, standardise
from mvpipe.stats.dataset import Dataset, column_names, matrix
from mvpipe.stats.moments import Divisor
from mvpipe.stats.normals import Normals
from mvpipe.stats.passes import block_rows, each
from mvpipe.stats.rows import Floats, Ints, Rows

Feature = int | str


class Gaussian:
    """A normal distribution with a regular covariance. Features go by position or by name."""

    def __init__(
        self, mean: ArrayLike, covariance: ArrayLike, features: Sequence[str] | None = None
    ) -> None:
        self.mean = np.array(mean, float, ndmin=1)
        self.covariance = np.array(covariance, float, ndmin=2)
        p = len(self.mean)
        self.features = tuple((f"x{i}" for i in range(p)) if features is None else features)
        if self.mean.ndim > 1 or self.covariance.shape != (p, p) or len(self.features) != p:
            raise MvpipeError(f"A mean of {p} numbers needs {p} names and a {p} × {p} covariance.")
        finite = np.isfinite(self.mean).all() and np.isfinite(self.covariance).all()
        if not (finite and np.allclose(self.correlation, self.correlation.T)):
            raise MvpipeError("The mean must be finite, and the covariance finite and symmetric.")
        if np.linalg.eigvalsh(self.correlation)[0] < -1e-7:
            raise MvpipeError(
                "The covariance is not positive definite: it gives some combination of features a "
                "negative variance."
            )
        require_regular(self.covariance, self.features, "of this normal")

    @classmethod
    def fit(
        cls,
        X: ArrayLike,
        *,
        covariance: Divisor = "unbiased",
        sample_weight: ArrayLike | None = None,
        uncertainties: ArrayLike | None = None,
        robust: bool = False,
        seed: int = 0,
    ) -> Self:
        """Fit the complete rows of `X`, dividing by n − 1 ("unbiased") or by n ("mle").

        `uncertainties`, as (n, p) standard deviations or (n, p, p) covariances, are deconvolved.
        `robust` leaves out gross outliers.
        """
        if covariance not in ("unbiased", "mle"):
            raise MvpipeError(f'covariance: "{covariance}" is neither "unbiased" nor "mle".')
        data = Dataset.of(X, None, sample_weight, uncertainties)
        moments = data.moments[0]
        if moments.count <= moments.features or moments.weight <= 0:
            raise NotEstimableError(
                f"{moments.count:.0f} complete rows of total weight {moments.weight:g} cannot fit "
                f"{moments.features} features."
            )
        if robust or uncertainties is not None:
            from mvpipe.stats.training import Training  # SciPy is slow to import

            moments = Training.of(data, seed, robust=robust, folded=False).moments(0)[0]
        require_regular(moments.covariance(covariance), data.features, "of the rows")
        return cls(moments.mean, moments.covariance(covariance), data.features)

    def __repr__(self) -> str:
        return f"Gaussian(features={self.features}, mean={self.mean}, sd={self.spread})"

    @property
    def spread(self) -> Floats:
        return standardise(self.covariance)[0]

    @property
    def correlation(self) -> Floats:
        return standardise(self.covariance)[1]

    @cached_property
    def cholesky(self) -> Floats:
        return np.linalg.cholesky(self.covariance)

    def nearly_dependent(self) -> list[str]:
        """The features that others all but determine; empty for a well-conditioned normal."""
        return dependent_features(self.covariance, self.features)

    def logpdf(self, X: ArrayLike) -> Floats:
        """Log density of a point (p,) or of rows (n, p), on the features that each has."""
        return self._per_row(X, "log_density")

    def mahalanobis_squared(self, X: ArrayLike) -> Floats:
        """Squared distance from the mean of a point (p,) or of rows (n, p)."""
        return self._per_row(X, "distance_squared")

    def angle(self, first: ArrayLike, second: ArrayLike) -> Floats:
        """The angle in radians between points as seen from the mean, after whitening."""
        a, b = (
            z / np.linalg.norm(z, axis=-1, keepdims=True) for z in map(self.whiten, (first, second))
        )
        return 2 * np.arctan2(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))

    def whiten(self, X: ArrayLike) -> Floats:
        """Points mapped so that this normal becomes the standard one."""
        return (points(X, self.features) - self.mean) @ self._normals.whiteners[0].T

    def sample(self, size: int, seed: int | np.random.Generator | None = None) -> Floats:
        z = np.random.default_rng(seed).standard_normal((size, len(self.mean)))
        x = z @ self.cholesky.T
        x += self.mean
        return x

    def marginal(self, features: Sequence[Feature]) -> Self:
        index = self._index(features)
        return type(self)(
            self.mean[index], self.covariance[np.ix_(index, index)], self._names(index)
        )

    def regression(self, on: Sequence[Feature]) -> tuple[Floats, Self]:
        """The other features as slopes @ (the features `on`) + a normal residual.

        The mean of the residual is the intercept.
        """
        given = self._index(on)
        rest = np.setdiff1d(np.arange(len(self.mean)), given)
        if not len(rest):
            raise MvpipeError("At least one feature must be left free.")
        whitener = self.marginal(given.tolist())._normals.whiteners[0]
        shared = self.covariance[np.ix_(rest, given)] @ whitener.T
        slopes = shared @ whitener
        residual = self.covariance[np.ix_(rest, rest)] - shared @ shared.T
        intercept = self.mean[rest] - slopes @ self.mean[given]
        return slopes, type(self)(intercept, residual, self._names(rest))

    def conditional(self, given: Mapping[int, float] | Mapping[str, float]) -> Self:
        """The distribution of the other features where these have the given values."""
        known: dict[Any, float] = dict(given.items())
        slopes, residual = self.regression(list(known))
        mean = residual.mean + slopes @ np.array(list(known.values()), float)
        return type(self)(mean, residual.covariance, residual.features)

    def affine(self, transform: ArrayLike, shift: ArrayLike = 0.0) -> Self:
        """The distribution of transform @ x + shift."""
        a = np.array(transform, float, ndmin=2)
        if a.shape[1:] != self.mean.shape or np.shape(shift) not in ((), (len(a),)):
            raise MvpipeError(f"The map needs {len(self.mean)} columns, and a shift for each row.")
        factor = a @ self.cholesky
        return type(self)(a @ self.mean + np.asarray(shift), factor @ factor.T)

    def ellipse(
        self, level: float = 0.95, features: Sequence[Feature] = (0, 1), points: int = 100
    ) -> Floats:
        """(points, 2) outline that holds the share `level` of the marginal of two features."""
        if len(features) != 2 or not 0 < level < 1:
            raise MvpipeError("An ellipse needs two features, and a level between 0 and 1.")
        pair, turn = self.marginal(features), np.linspace(0, 2 * np.pi, points)
        circle = np.sqrt(-2 * np.log1p(-level)) * np.column_stack([np.cos(turn), np.sin(turn)])
        return pair.mean + circle @ pair.cholesky.T

    @cached_property
    def _normals(self) -> Normals:
        return Normals(self.mean[None], self.covariance[None])

    def _per_row(self, X: ArrayLike, quantity: str) -> Floats:
        x = points(X, self.features)
        rows = Rows.unlabelled(x.reshape(-1, len(self.mean)))
        # Large blocks, as each pattern of gaps costs some calls in every block.
        blocks = rows.blocks(block_rows(len(self.mean), 2**21))
        values = each(lambda block: getattr(self._normals.measure(block), quantity)[0], blocks)
        return np.concatenate(list(values)).reshape(x.shape[:-1])[()]

    def _index(self, features: Sequence[Feature]) -> Ints:
        for name in features:
            if isinstance(name, str) and name not in self.features:
                raise MvpipeError(f'There is no feature "{name}". {suggest(name, self.features)}')
        index = [self.features.index(f) if isinstance(f, str) else f for f in features]
        p = len(self.mean)
        if not all(-p <= i < p for i in index) or len({i % p for i in index}) < max(len(index), 1):
            raise MvpipeError(f"Give different features, by name or from 0 to {p - 1}: {features}.")
        return np.arange(p)[index]

    def _names(self, index: Ints) -> list[str]:
        return [self.features[i] for i in index]


def points(X: Any, features: Sequence[str]) -> Floats:
    """(..., p) values of these features: by name from a data frame or from one of its rows,
    unless they had no names."""
    names = column_names(X.to_frame().T if hasattr(X, "iloc") and X.ndim == 1 else X)
    if names and list(features) != [f"x{i}" for i in range(len(features))]:
        for name in features:
            if name not in names:
                raise MvpipeError(f'X has no column "{name}". {suggest(name, names)}')
        X = X[list(features)]
    x = matrix(X)
    if x.shape[-1:] != (len(features),):
        raise MvpipeError(f"Points need {len(features)} features, not shape {x.shape}.")
    return x
