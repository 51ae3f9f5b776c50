"""Exact leave-one-out results with no refitting.

Taking a row of weight w out of a class of weight W moves the mean away from it, so that their
difference d grows by a = W/(W − w), and takes w·a·ddᵀ off the scatter. The Sherman–Morrison
formula then gives the new distances from the old ones.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mvpipe.stats.caching import cached
from mvpipe.stats.moments import Divisor, Moments, divisor
from mvpipe.stats.normals import Measures, Normals
from mvpipe.stats.rows import Flags, Floats, Ints, Rows

# A row that leaves less than this share of a determinant was holding up a direction by itself.
COLLAPSED = 1e-9


@dataclass(frozen=True)
class Removal:
    """What becomes of a covariance, and of the row's own distance, without each of n rows.

    estimable: whether a regular fit remains; elsewhere the other fields mean nothing.
    own: where the row's own class stands in a flattened (K, n) array.
    distance_squared: of the row from its own class, without it.
    remaining: new determinant of the scatter over old. leverage: w·a over the old divisor.
    growths: new divisor over old. sizes: the effective size of the class without the row.
    place: where each row stands in those two, which without weights have one value to a class.
    """

    estimable: Flags
    own: Ints
    distance_squared: Floats
    remaining: Floats
    leverage: Floats
    growths: Floats
    sizes: Floats
    place: Ints | slice

    @classmethod
    def of(
        cls, rows: Rows, distances: Floats, moments: Moments, kind: Divisor, *, pooled: bool
    ) -> Self:
        """`distances` (K, n) are those of the fit to `moments`; rows of label -1 were not in it."""
        label = np.maximum(rows.label, 0, dtype=np.intp)
        each, later = (slice(None), label) if rows.weight is None else (label, slice(None))
        w = 1.0 if rows.weight is None else rows.weight
        count = moments.count[each] - (w != 0)
        weight, squares = moments.weight[each] - w, moments.weight_squared[each] - w**2
        old = moments.divisor(kind)[each]
        new = divisor(weight, squares, kind)
        freedom = count - 1
        if pooled:
            total = moments.divisor(kind).sum()
            old, new = total, total - old + new
            freedom = count - moments.count[each] + moments.count.sum() - len(moments)
        possible = (count > 0) & (weight > 0) & (new > 0) & (freedom >= moments.features)
        stretch = moments.weight[each] / np.where(possible, weight, 1)
        growth, leverage = np.where(possible, new / old, 1), w * stretch / old
        size = weight**2 / np.where(possible, squares, 1)

        own = label * len(rows) + np.arange(len(rows))
        distance, leverage = distances.take(own), leverage[later]
        remaining = 1 - leverage * distance
        estimable = possible[later] & (remaining > COLLAPSED) & (rows.label >= 0)
        remaining[~estimable] = 1
        distance *= (growth * stretch**2)[later] / remaining
        return cls(estimable, own, distance, remaining, leverage, growth, size, later)

    @cached
    def size(self) -> Floats:
        return self.sizes[self.place]


def leave_one_out(
    normals: Normals, moments: Moments, kind: Divisor, rows: Rows, measures: Measures
) -> tuple[Floats, Flags]:
    """(K, n) log likelihoods of each row under the fit without it, and where there is such a fit.

    `normals` is the unshrunk fit to `moments`, and `measures` are those of `rows` under it.
    """
    distances = measures.distance_squared
    removal = Removal.of(rows, distances, moments, kind, pooled=normals.shared)
    if normals.shared:
        # Twice (x − μ_j)ᵀΣ⁻¹(x − μ_own), by the law of cosines.
        scores = distances + distances.take(removal.own)
        scores -= normals.separations.take(rows.label, axis=1)
        scores *= scores
        scores *= removal.leverage / (4 * removal.remaining)
        scores += distances
        scores *= (-0.5 * removal.growths)[removal.place]
        own = removal.distance_squared
    else:
        scores = distances + normals.log_determinants[:, None]
        scores *= -0.5
        own = np.log(removal.remaining)
        own -= (moments.features * np.log(removal.growths))[removal.place]
        own += normals.log_determinants.take(rows.label)
        own += removal.distance_squared
    scores.ravel()[removal.own] = -0.5 * own
    return scores, removal.estimable
