"""Tests of equal means and equal covariances, from moments alone.

A weighted class counts as its effective number of rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import chdtrc, fdtrc

from mvpipe.errors import NotEstimableError
from mvpipe.stats.canonical import Canonical
from mvpipe.stats.covariance import require_regular, variances, whiten
from mvpipe.stats.moments import Moments
from mvpipe.stats.normals import Normals
from mvpipe.stats.rows import Floats


@dataclass(frozen=True)
class FTest:
    """A statistic and the F, on `df` degrees of freedom, that it converts to."""

    statistic: float
    f: float
    df: tuple[float, float]

    @property
    def p(self) -> float:
        return float(fdtrc(*self.df, self.f))

    def __str__(self) -> str:
        if np.isnan(self.f):
            return f"{self.statistic:.6g}, with too few rows for an F"
        df = ", ".join(f"{round(df, 1):.12g}" for df in self.df)
        return f"{self.statistic:.6g}, F({df}) = {self.f:.6g}, {p_value(self.p)}"


@dataclass(frozen=True)
class ChiSquareTest:
    statistic: float
    chi_square: float
    df: float

    @property
    def p(self) -> float:
        return float(chdtrc(self.df, self.chi_square))

    def __str__(self) -> str:
        return f"{self.statistic:.6g}, χ²({self.df:.0f}) = {self.chi_square:.6g}, {p_value(self.p)}"


@dataclass(frozen=True)
class Manova:
    """The F approximations are those of R's `summary.manova`; Roy's F is an upper bound."""

    wilks: FTest
    pillai: FTest
    hotelling_lawley: FTest
    roy: FTest

    def __str__(self) -> str:
        names = "Wilks", "Pillai", "Hotelling-Lawley", "Roy"
        tests = self.wilks, self.pillai, self.hotelling_lawley, self.roy
        return "\n".join(f"{name:16}  {test}" for name, test in zip(names, tests, strict=True))


def p_value(p: float) -> str:
    return "p < 1e-300" if p < 1e-300 else f"p = {p:.3g}"


def manova(moments: Moments, features: Sequence[str]) -> Manova:
    moments = moments.effective()
    p, q, error_df = moments.features, len(moments) - 1, _error_df(moments)
    roots = Canonical.of(moments, features).eigenvalues
    s, r = len(roots), max(p, q)

    def test(statistic: float, odds: float, df1: float, df2: float) -> FTest:
        f = odds * df2 / df1 if df2 > 0 else np.nan  # Hotelling-Lawley's needs two rows to spare
        return FTest(float(statistic), float(f), (float(df1), float(df2)))

    log_wilks, pillai, trace = -np.log1p(roots).sum(), (roots / (1 + roots)).sum(), roots.sum()
    t = np.sqrt((p**2 * q**2 - 4) / (p**2 + q**2 - 5)) if p**2 + q**2 > 5 else 1  # Rao 1951
    rao_df = (error_df - (p - q + 1) / 2) * t - (p * q - 2) / 2
    return Manova(
        test(np.exp(log_wilks), np.expm1(-log_wilks / t), p * q, rao_df),
        test(pillai, pillai / (1 / (1 + roots)).sum(), s * r, s * (error_df - p + s)),
        test(trace, trace / s, s * r, s * (error_df - p - 1) + 2),
        test(roots[0], roots[0], r, error_df - r + q),
    )


def one_sample(moments: Moments, mean: Floats, features: Sequence[str]) -> FTest:
    """Hotelling's T² that a single group has this mean."""
    covariance, error_df = moments.covariance(), _error_df(moments.reshape(1))
    require_regular(covariance, features, "of the rows")
    z = whiten(covariance)[0] @ (moments.mean - mean)
    return _hotelling((error_df + 1) * float(z @ z), moments.features, error_df)


def centre_distances(moments: Moments, features: Sequence[str]) -> Floats:
    """(K, K) squared distances between the class means, under the pooled covariance."""
    pooled = moments.pooled_covariance()
    require_regular(pooled, features, "within classes")
    distances = Normals(moments.mean, pooled[None]).separations
    return np.triu(distances, 1) + np.triu(distances, 1).T


def pairwise(moments: Moments, features: Sequence[str]) -> dict[tuple[int, int], FTest]:
    """Hotelling's T² for each pair of classes, under the covariance pooled over all of them."""
    moments = moments.effective()
    n, error_df, distances = moments.weight, _error_df(moments), centre_distances(moments, features)
    return {
        (j, k): _hotelling(distances[j, k] / (1 / n[j] + 1 / n[k]), moments.features, error_df)
        for j, k in combinations(range(len(moments)), 2)
    }


def per_feature(moments: Moments) -> list[FTest | None]:
    """One-way analyses of variance, with Wilks' lambda as the statistic; None for no spread."""
    moments = moments.effective()
    df = len(moments) - 1.0, float(moments.weight.sum() - len(moments))
    sums = zip(
        variances(moments.scatter.sum(axis=0)), variances(moments.between_scatter()), strict=True
    )
    return [
        FTest(float(within / (within + between)), float(between / within * df[1] / df[0]), df)
        if within > 0 and min(df) > 0
        else None
        for within, between in sums
    ]


def box_m(moments: Moments, classes: Sequence[str], features: Sequence[str]) -> ChiSquareTest:
    """Box's (1949) test that the classes share one covariance."""
    if len(moments) < 2:
        raise NotEstimableError("Comparing covariances needs two classes that have one.")
    moments = moments.effective()
    covariances, df, p, k = moments.covariance(), moments.weight - 1, moments.features, len(moments)
    for name, covariance, spare in zip(classes, covariances, df, strict=True):
        if spare < p - 1e-9:
            raise NotEstimableError(f'Class "{name}" has too few rows for a covariance of its own.')
        require_regular(covariance, features, f'of class "{name}"')
    m = max(float(df @ (whiten(moments.pooled_covariance())[1] - whiten(covariances)[1])), 0.0)
    correction = ((1 / df).sum() - 1 / df.sum()) * (2 * p**2 + 3 * p - 1) / (6 * (p + 1) * (k - 1))
    return ChiSquareTest(m, float(m * (1 - correction)), p * (p + 1) * (k - 1) / 2)


def _hotelling(t_squared: float, p: int, error_df: float) -> FTest:
    df = float(p), float(error_df - p + 1)
    return FTest(float(t_squared), float(t_squared * df[1] / (p * error_df)), df)


def _error_df(moments: Moments) -> float:
    df = float(moments.effective_size.sum() - len(moments))
    if df < moments.features - 1e-9:
        raise NotEstimableError(f"There are too few rows to test {moments.features} features.")
    return df
