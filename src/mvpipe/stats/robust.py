"""Finding each class's outliers, so that the ordinary fit can be made without them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtr

from mvpipe.errors import MvpipeError
from mvpipe.stats.covariance import is_regular
from mvpipe.stats.draws import lots
from mvpipe.stats.groups import members
from mvpipe.stats.moments import Moments
from mvpipe.stats.normals import Normals
from mvpipe.stats.rows import Flags, Floats, Ints, Rows
from mvpipe.stats.typicality import shell_radius_squared

# A row is an outlier beyond this shell of the others.
LEVEL = 0.999
MOST_FEATURES = 50
STARTS, CONCENTRATIONS = 20, 6


@dataclass(frozen=True, eq=False)
class Fence:
    """Rows of a class that lie beyond `radius_squared` from its single `normal` are outliers."""

    normal: Normals
    radius_squared: float

    @classmethod
    def of(cls, rows: Rows, seed: int) -> Self | None:
        """From a sample of one class; None when that is too small or too flat to judge.

        The minimum covariance determinant gives a core that outliers cannot reach. Its own
        covariance is too noisy to cut on, so the core then grows: it takes in the rows inside its
        shell and is refitted, until it holds them all.
        """
        n, p = rows.x.shape
        inside = _core(rows, seed) if n > 2 * (p + 1) else None
        if inside is None:
            return None
        while True:
            core = Moments.of(rows.x, inside - 1, 1, rows.weight)
            size = core.effective_size[0]
            if size <= p + 1 or not is_regular(core.covariance()).all():
                return None
            normal = Normals(core.mean, core.covariance())
            fence = cls(normal, float(shell_radius_squared(LEVEL, size, p)))
            grown = inside | fence.holds(rows)
            if grown.sum() == inside.sum():
                return fence
            inside = grown

    @property
    def consistency(self) -> float:
        """The factor that restores the variance that the fence cuts from a normal class."""
        p = self.normal.means.shape[1]
        return float(chdtr(p, self.radius_squared) / chdtr(p + 2, self.radius_squared))

    def holds(self, rows: Rows) -> Flags:
        return self.normal.measure(rows).distance_squared[0] <= self.radius_squared


@dataclass(frozen=True)
class Fences:
    """A fence for each class that could be given one."""

    by_class: tuple[Fence | None, ...]

    @classmethod
    def of(cls, sample: Rows, classes: int, seed: int) -> Self:
        if sample.x.shape[1] > MOST_FEATURES:
            raise MvpipeError(f"robust takes at most {MOST_FEATURES} features. Choose fewer.")
        own = dict(members(sample.label, classes))
        return cls(
            tuple(Fence.of(sample[own[k]], seed) if k in own else None for k in range(classes))
        )

    def hold(self, rows: Rows) -> Flags:
        """Which rows are in the fit and are not outliers."""
        return hold_by_each([self], rows)[0]

    def restore(self, trimmed: Moments) -> Moments:
        """The moments of the rows that are held, made consistent for normal classes."""
        factors: Floats = np.array([fence.consistency if fence else 1.0 for fence in self.by_class])
        return trimmed.with_fit(trimmed.mean, trimmed.scatter * factors[:, None, None])


def hold_by_each(several: Sequence[Fences], rows: Rows) -> Flags:
    """(len(several), n): `Fences.hold` for each, with one product for all the fences of a class."""
    held = np.zeros((len(several), len(rows)), bool)
    for k, index in members(rows.label, len(several[0].by_class)):
        inside = np.ones((len(several), len(index)), bool)
        if fences := {i: fence for i, f in enumerate(several) if (fence := f.by_class[k])}:
            normals = Normals(
                np.concatenate([fence.normal.means for fence in fences.values()]),
                np.concatenate([fence.normal.covariances for fence in fences.values()]),
            )
            radii = np.array([[fence.radius_squared] for fence in fences.values()])
            inside[list(fences)] = normals.measure(rows[index]).distance_squared <= radii
        held[:, index] = inside
    return held


def _core(rows: Rows, seed: int) -> Flags | None:
    """The three quarters of the rows that are nearest to an MCD fitted to some hundreds.

    This is FastMCD (Rousseeuw and Van Driessen 1999) with all starts concentrated at once, since
    each class needs one for every fold and scikit-learn's takes ten times as long.
    """
    z = rows.x - np.median(rows.x, axis=0).astype(float)
    spread = np.quantile(np.abs(z), 0.75, axis=0)
    # A feature that most rows share, such as a flag, would draw the core onto its one value.
    if not (p := int(np.count_nonzero(spread))):
        return None
    z = (z[:, spread > 0] / spread[spread > 0]).clip(-1e4, 1e4)
    few = z[lots(rows, seed).argsort()[: max(300, 10 * p)]]
    support = max(0.75, (len(few) + p + 1) / (2 * len(few)))

    def fit(subsets: Ints) -> Normals:
        means = few[subsets].mean(axis=1)
        centred = few[subsets] - means[:, None]
        return Normals(means, centred.mT @ centred / subsets.shape[1] + 1e-6 * np.eye(p))

    # Random starts, and the rows about the median, which serve where no random start is clean.
    order = np.random.default_rng(seed).random((STARTS, len(few)))
    order[0] = (few**2).sum(axis=1)
    fits = fit(order.argsort()[:, : p + 2])
    for _ in range(CONCENTRATIONS):
        distances = fits.measure(Rows.unlabelled(few)).distance_squared
        fits = fit(distances.argsort()[:, : int(np.ceil(support * len(few)))])
    best = [fits.log_determinants.argmin()]
    normal = Normals(fits.means[best], fits.covariances[best])
    distances = normal.measure(Rows.unlabelled(z)).distance_squared[0]
    return distances <= np.quantile(distances, support)
