"""Typicality: the chance that a new member of a class would lie farther out than a given row.

With a mean and covariance estimated from n rows, D² n(n − p) / (p(n² − 1)) follows F(p, n − p).
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import betainc, betainccinv

from mvpipe.stats.covariance import is_regular
from mvpipe.stats.discriminant import ClassModel
from mvpipe.stats.groups import members
from mvpipe.stats.jackknife import Removal
from mvpipe.stats.moments import Moments
from mvpipe.stats.normals import Measures, Normals
from mvpipe.stats.rows import Floats, Ints, Rows

KNOTS = 4096


@dataclass(frozen=True, eq=False)
class Shells(ClassModel):
    """The unbiased, unshrunk normal of each class that has one, and its effective size."""

    sizes: Floats

    @classmethod
    def of(cls, moments: Moments, columns: Ints) -> Self | None:
        moments = moments.select(columns)
        covariances, sizes = moments.covariance("unbiased"), moments.effective_size
        enough = (sizes > len(columns) + 1e-6) & (moments.weight > 0)
        kept = np.flatnonzero(enough & is_regular(covariances))
        if not len(kept) or not len(columns):
            return None
        return cls(Normals(moments.mean[kept], covariances[kept]), kept, columns, sizes[kept])

    def only(self, k: int) -> Self:
        """The kth kept class by itself."""
        at, normals = slice(k, k + 1), self.normals
        alone = Normals(normals.means[at], normals.covariances[at])
        return type(self)(alone, self.kept[at], self.columns, self.sizes[at])

    def measure(self, rows: Rows) -> Measures:
        return self.normals.measure(rows.select(self.columns))

    def typicality(self, measures: Measures, k: int) -> Floats:
        """Of rows that were not in the fit, for the kth kept class; NaN with no features."""
        distances, used, size = measures.distance_squared[k], measures.features_used, self.sizes[k]
        if len(used) == 1 and used[0]:
            return typicality(distances, size, used[0])
        values = np.full(len(distances), np.nan)
        for fewer, index in members(used - 1, len(self.columns)):
            values[index] = typicality(distances[index], size, fewer + 1)
        return values

    def leave_one_out(self, moments: Moments, rows: Rows, measures: Measures) -> Floats:
        """The typicality of each fitted row for its own class without it; NaN for other rows."""
        rows, moments = self.view(rows), moments[self.kept].select(self.columns)
        removal = Removal.of(rows, measures.distance_squared, moments, "unbiased", pooled=False)
        judged = removal.estimable & (removal.size > moments.features)
        values = np.full(len(rows), np.nan)
        for k, index in members(np.where(judged, rows.label, -1), len(self.kept)):
            distances, p = removal.distance_squared[index], moments.features
            if rows.weight is None:
                values[index] = typicality(distances, removal.size[index[0]], p)
            else:
                values[index] = _typicality_near(distances, removal.size[index], self.sizes[k], p)
        return values


def typicality(distance_squared: Floats, size: float, features: int) -> Floats:
    """This interpolates a table, which is good to 1e-6 and many times as fast as SciPy."""
    return _look_up(_depth(distance_squared, size, features), size, features)


def shell_radius_squared(level: float, size: Floats, features: Ints | int) -> Floats:
    """The D² within which a new member falls with a chance of `level`."""
    share = betainccinv(features / 2, (size - features) / 2, 1 - level)
    with np.errstate(divide="ignore"):
        return share / (1 - share) * (size**2 - 1) / size


def _typicality_near(distance_squared: Floats, sizes: Floats, size: float, p: int) -> Floats:
    """For rows with `sizes` of their own. In a large class, the table for its `size` serves."""
    depth = _depth(distance_squared, sizes, p)
    # At a given depth, this bounds what the difference in size does to the answer's logarithm.
    error = p * (depth + p) * np.abs(1 / (sizes - p) - 1 / (size - p))
    values, exact = _look_up(depth, size, p), np.flatnonzero(error > 1e-7)
    values[exact] = _survival(depth[exact], sizes[exact], p)
    return values


def _depth(distance_squared: Floats, size: Floats | float, features: int) -> Floats:
    """About D²/2. The logarithm of the typicality is a smooth function of its root."""
    return (size - features) / 2 * np.log1p(distance_squared * (size / (size**2 - 1)))


def _look_up(depth: Floats, size: float, features: int) -> Floats:
    step, cubics = _table(float(size), int(features))
    place = np.minimum(np.sqrt(depth) / step, KNOTS - 1)
    knot = place.astype(np.intp)
    place -= knot
    logarithm = cubics[0].take(knot)
    for coefficients in cubics[1:]:
        logarithm *= place
        logarithm += coefficients.take(knot)
    return np.minimum(np.exp(logarithm, out=logarithm), 1, out=logarithm)


def _survival(depth: Floats, size: Floats | float, features: int) -> Floats:
    """The F distribution's tail, from whichever end of the beta function keeps its digits."""
    a, b = np.broadcast_to((size - features) / 2, depth.shape), features / 2
    values, centre = betainc(a, b, np.exp(-depth / a)), depth < np.minimum(b, a) / 10
    values[centre] = 1 - betainc(b, a[centre], -np.expm1(-depth[centre] / a[centre]))
    return values


@lru_cache(maxsize=1024)
def _table(size: float, features: int) -> tuple[float, Floats]:
    """Cubics in √depth through four knots each, up to where the answer falls to 1e-280."""
    roots = np.linspace(0, min(60, np.sqrt(350 * (size - features))), 601)  # or D² overflows
    step = roots[_survival(roots**2, size, features) > 1e-280][-1] / KNOTS
    logs = np.log(
        _survival((np.arange(KNOTS + 3) * step).clip(max=step * KNOTS) ** 2, size, features)
    )
    windows = np.lib.stride_tricks.sliding_window_view(logs, 4)
    cubics = np.linalg.solve(np.vander(np.arange(4.0)), (windows - windows[:, :1]).T)
    cubics[-1] = logs[:KNOTS]
    cubics[:, -3:] = [[0], [0], [0], [-np.inf]]
    return step, cubics
