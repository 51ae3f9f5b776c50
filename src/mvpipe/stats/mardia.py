"""Mardia's (1970) multivariate skewness and kurtosis, with no n × n matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from mvpipe.stats.groups import members
from mvpipe.stats.moments import Moments
from mvpipe.stats.normals import homogeneous
from mvpipe.stats.passes import Additive, block_rows
from mvpipe.stats.rows import Floats, Rows
from mvpipe.stats.significance import ChiSquareTest, p_value
from mvpipe.stats.terms import pack, quadratic_terms, term_count
from mvpipe.stats.typicality import Shells

# Third moments cost p³ a row.
MOST_FEATURES = 50


@dataclass(frozen=True)
class Mardia:
    """`skewness.statistic` is b₁ and `kurtosis` b₂, both with the divisor n."""

    skewness: ChiSquareTest
    kurtosis: float
    kurtosis_z: float

    @property
    def kurtosis_p(self) -> float:
        return float(2 * ndtr(-abs(self.kurtosis_z)))

    def __str__(self) -> str:
        kurtosis = f"{self.kurtosis:.6g}, z = {self.kurtosis_z:.3g}, {p_value(self.kurtosis_p)}"
        return f"skewness {self.skewness}; kurtosis {kurtosis}"


@dataclass(frozen=True)
class Shape(Additive):
    """Sums of third (K, pairs, p) and fourth (K,) powers of rows whitened within their class."""

    third: Floats
    fourth: Floats

    @classmethod
    def of(cls, shells: Shells, rows: Rows) -> Self:
        rows, normals = shells.view(rows), shells.normals
        classes, p = normals.means.shape
        third, fourth = np.zeros((classes, term_count(p), p)), np.zeros(classes)
        for k, index in members(rows.label, classes):
            for own in rows[index].blocks(block_rows(term_count(p), 2**16)):
                z = normals.whiteners[k] @ homogeneous(own.x, normals.means[k])[1:]
                weighted = z if own.weight is None else z * own.weight
                for at, terms in quadratic_terms(z):
                    third[k, at] += terms @ weighted.T
                fourth[k] += np.einsum("in,in->n", z, z) ** 2 @ own.weights
        return cls(third, fourth)

    def tests(self, shells: Shells, moments: Moments) -> list[Mardia]:
        """For each class of `shells`. b₁ is the squared norm of the whitened third moments."""
        moments, p = moments[shells.kept], len(shells.columns)
        to_mle = moments.weight / moments.divisor("unbiased")
        squares = (self.third**2).sum(axis=2) @ pack(np.ones((p, p)))
        b1, b2 = squares * to_mle**3 / moments.weight**2, self.fourth * to_mle**2 / moments.weight
        z = (b2 - p * (p + 2)) * np.sqrt(shells.sizes / (8 * p * (p + 2)))
        df = p * (p + 1) * (p + 2) / 6
        return [
            Mardia(ChiSquareTest(skew, size * skew / 6, df), kurtosis, score)
            for skew, size, kurtosis, score in np.transpose([b1, shells.sizes, b2, z]).tolist()
        ]
