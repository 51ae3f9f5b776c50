"""One normal distribution per class, and how far rows lie from each: the innermost loop."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from mvpipe.errors import MvpipeError
from mvpipe.stats.caching import cached
from mvpipe.stats.covariance import whiten, whiten_each
from mvpipe.stats.groups import patterns
from mvpipe.stats.passes import block_rows
from mvpipe.stats.rows import Floats, Ints, Rows

Order = Literal["C", "F"]

LOG_2PI = float(np.log(2 * np.pi))

# Whitening a panel of features needs none of the later ones, which nearly halves wide products.
PANEL = 20

# The marginals that one set of normals keeps take the room of about this many covariance entries.
REMEMBERED = 2**17


@dataclass(frozen=True)
class Measures:
    """Rows measured against K normals, each on the features that it has.

    distance_squared: (K, n).
    log_determinant: of the covariance that was used; broadcasts to (K, n).
    features_used: broadcasts to (n,).
    """

    distance_squared: Floats
    log_determinant: Floats
    features_used: Ints

    @cached
    def log_density(self) -> Floats:
        density = self.distance_squared + (self.log_determinant + self.features_used * LOG_2PI)
        density *= -0.5
        return density


@dataclass(frozen=True, eq=False)
class Normals:
    """means: (K, p). covariances: (K, p, p), or (1, p, p) when all classes share one."""

    means: Floats
    covariances: Floats

    @property
    def shared(self) -> bool:
        return len(self.covariances) < len(self.means)

    @property
    def whiteners(self) -> Floats:
        return self._factors[0]

    @property
    def log_determinants(self) -> Floats:
        return self._factors[1]

    @cached_property
    def centre(self) -> Floats:
        """A point among the means. Working from it keeps large offsets out of the products."""
        return self.means.mean(axis=0)

    @cached_property
    def separations(self) -> Floats:
        """(K, K) squared distance of the mean of each column from the normal of each row."""
        return self._distances(self.means)

    def same_as(self, other: Self) -> bool:
        pairs = (self.means, other.means), (self.covariances, other.covariances)
        return all(np.array_equal(ours, theirs) for ours, theirs in pairs)

    def marginal(self, columns: Ints) -> Self:
        if len(columns) == self.means.shape[1]:
            return self
        if (marginal := self._marginals.get(key := columns.tobytes())) is None:
            covariances = self.covariances[:, columns[:, None], columns]
            marginal = type(self)(self.means[:, columns], covariances)
            if len(self._marginals) * (self.covariances.size + 256) < REMEMBERED:
                self._marginals[key] = marginal
        return marginal

    def measure(self, rows: Rows) -> Measures:
        """Measure each row on the features that it has, under its own errors if it has any."""
        distances, log_determinant = self._measure_complete(rows)
        used = np.array([rows.x.shape[1]])
        if len(gaps := incomplete(distances, rows.x)):
            used = used.repeat(len(rows))
            log_determinant = np.broadcast_to(log_determinant, distances.shape).copy()
            for columns, index in patterns(rows.x[gaps]):
                index = gaps[index]
                measured = self.marginal(columns)._measure_complete(rows[index].select(columns))
                distances[:, index], log_determinant[:, index] = measured
                used[index] = len(columns)
        return Measures(distances, log_determinant, used)

    def log_likelihoods(self, rows: Rows) -> Floats:
        """(K, n) log densities, up to a term that is the same for all classes."""
        if not self.shared or rows.noise is not None:
            return self.measure(rows).log_density
        slopes, intercepts = self._linear
        with np.errstate(invalid="ignore"):
            scores = slopes @ rows.x.T
        scores += (intercepts - slopes @ self.centre)[:, None]
        if len(gaps := incomplete(scores, rows.x)):
            scores[:, gaps] = self.measure(rows[gaps]).log_density
        return scores

    def _measure_complete(self, rows: Rows) -> tuple[Floats, Floats]:
        if rows.noise is None:
            return self._distances(rows.x), self.log_determinants[:, None]
        distances, log_determinant = np.empty((2, len(self.means), len(rows)))
        size = block_rows(rows.x.shape[1] ** 2)
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            x, noise = (
                np.ascontiguousarray(np.moveaxis(v[part], 0, -1)) for v in (rows.x, rows.noise)
            )
            for k, mean in enumerate(self.means):
                if k < len(self.covariances):
                    whitener, log_det = whiten_each(self.covariances[k, :, :, None] + noise)
                z = np.einsum("ijn,jn->in", whitener, x - mean[:, None])
                distances[k, part], log_determinant[k, part] = np.einsum("in,in->n", z, z), log_det
        return distances, log_determinant

    def _distances(self, x: Floats) -> Floats:
        n, p = x.shape
        distances = np.zeros((len(self.means), n))
        size = block_rows(p + len(self.covariances) * min(p, PANEL), 2**18)
        order: Order = "F" if p > 32 and x.flags.c_contiguous else "C"  # long rows need no turning
        with np.errstate(invalid="ignore", over="ignore"):
            for start in range(0, n, size):
                u = homogeneous(x[start : start + size], self.centre, order)
                out = distances[:, start : start + size]
                for panel in self._panels:
                    z = panel @ u[: panel.shape[1]]
                    z = z.reshape(len(self.covariances), -1, z.shape[1])
                    out += np.einsum("kin,kin->kn", z, z)
                if self.shared:
                    slopes, intercepts = self._linear
                    out -= 2 * np.column_stack([intercepts, slopes]) @ u
                    np.maximum(out, 0, out=out)
        return distances

    @cached_property
    def _marginals(self) -> dict[bytes, Self]:
        """Kept with their factors, since every block of a catalog has the same kinds of gap."""
        return {}

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        return whiten(self.covariances)

    @cached_property
    def _panels(self) -> list[Floats]:
        """Maps from `homogeneous` rows to whitened ones, for every covariance at once."""
        shifts = (self.centre - self.means)[:, :, None]
        offsets = np.zeros_like(shifts[:1]) if self.shared else self.whiteners @ shifts
        maps = np.concatenate([offsets, self.whiteners], axis=2)
        panels = (maps[:, i : i + PANEL, : i + PANEL + 1] for i in range(0, maps.shape[1], PANEL))
        return [panel.reshape(-1, panel.shape[2]) for panel in panels]

    @cached_property
    def _linear(self) -> tuple[Floats, Floats]:
        """Slopes and intercepts of −½D² about the centre, less the quadratic term they share."""
        z = (self.means - self.centre) @ self.whiteners[0].T
        return z @ self.whiteners[0], -0.5 * (z**2).sum(axis=1)


def homogeneous(x: Floats, origin: Floats, order: Order = "C") -> Floats:
    """(1 + p, n): a row of ones over the features, measured from `origin`."""
    u = np.empty((1 + x.shape[1], len(x)), order=order)
    u[0] = 1
    np.subtract(x.T, origin[:, None], out=u[1:])
    return u


def incomplete(results: Floats, x: Floats) -> Ints:
    """The rows with gaps, found from the NaN that these leave in every result."""
    index = np.flatnonzero(~np.isfinite(results[0]))
    if len(index) and (np.isinf(x[index]).any() or not np.isnan(x[index]).any(axis=1).all()):
        raise MvpipeError("A feature is infinite, or too large to square. Mark gaps with NaN.")
    return index
