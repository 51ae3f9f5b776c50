"""Counts, means and scatter matrices: all that a normal fit needs, and they add up exactly."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from mvpipe.stats.groups import members
from mvpipe.stats.passes import block_rows
from mvpipe.stats.rows import Floats, Ints, take_rows

Divisor = Literal["unbiased", "mle"]


@dataclass(frozen=True)
class Moments:
    """Weighted sums over groups of rows. Leading axes run over the groups: classes, folds, ...

    Sums are taken about an origin among each group's rows, so large offsets cost no digits and a
    constant column has a scatter of exactly zero. The mean would not serve: with negative weights
    a batch can weigh nothing, and then has none.

    count, weight, weight_squared: (...) the number of rows, Σw and Σw².
    origin, first: (..., p) the origin o and Σw(x − o).
    second: (..., p, p) Σw(x − o)(x − o)ᵀ.
    """

    count: Floats
    weight: Floats
    weight_squared: Floats
    origin: Floats
    first: Floats
    second: Floats

    @classmethod
    def of(cls, x: Floats, group: Ints, groups: int, weight: Floats | None = None) -> Self:
        """Moments of each group of the (n, p) rows `x`, leaving out rows of group -1."""
        p = x.shape[1]
        count, total, squares = np.zeros((3, groups))
        origin, first = np.zeros((2, groups, p))
        second = np.zeros((groups, p, p))
        if groups > 1 and not x.flags.forc:
            x = x.copy(order="K")  # or `take` would copy it for every group
        for g, index in members(group, groups):
            w = None if weight is None else weight.take(index)
            centred = x if len(index) == len(x) else take_rows(x, index)
            if w is not None or not _is_centred(centred):
                origin[g] = centred[0 if w is None else np.abs(w).argmax()]
                centred = _centre(centred, origin[g], in_place=centred is not x)
            # `@` would hold Python's lock here, as it does whenever its result is small.
            first[g] = np.dot(np.ones(len(index)) if w is None else w, centred)
            second[g] = _products(centred.T if w is None else centred.T * w, centred)
            if w is None:
                count[g] = total[g] = squares[g] = len(index)
            else:
                count[g], total[g], squares[g] = np.count_nonzero(w), w.sum(), np.dot(w, w)
        return cls(count, total, squares, origin, first, second)

    @staticmethod
    def block_rows(features: int, groups: int) -> int:
        """Rows in a block, so that summing them outweighs adding the block's moments to others."""
        return max(block_rows(features), min(2048 * (groups + 7), block_rows(features, 2**21)))

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.array, zip(*(part._arrays() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(array[index] for array in self._arrays()))

    def __add__(self, other: Self) -> Self:
        """Moments of the two sets of rows together (after Chan, Golub and LeVeque 1979)."""
        share = _ratio(other.weight_squared, self.weight_squared + other.weight_squared)
        origin = self.origin + share[..., None] * (other.origin - self.origin)
        ours, theirs = self.origin - origin, other.origin - origin
        our_first = self.first + self.weight[..., None] * ours
        their_first = other.first + other.weight[..., None] * theirs
        # Moving an origin by d adds d·firstᵀ + (first + Σw·d)·dᵀ to the second moments.
        left = np.stack([ours, our_first, theirs, their_first], axis=-1)
        right = np.stack([self.first, ours, other.first, theirs], axis=-2)
        second = left @ right
        second += self.second
        second += other.second
        return type(self)(
            self.count + other.count,
            self.weight + other.weight,
            self.weight_squared + other.weight_squared,
            origin,
            our_first + their_first,
            second,
        )

    def total(self) -> Self:
        """The groups along the first axis taken together."""
        return sum((self[g] for g in range(1, len(self))), start=self[0])

    def reshape(self, *shape: int) -> Self:
        axes = self.count.ndim
        return type(self)(*(array.reshape(shape + array.shape[axes:]) for array in self._arrays()))

    def select(self, columns: Ints) -> Self:
        """The moments of only these features, which are given in rising order."""
        if len(columns) == self.features:
            return self
        origin, first = self.origin[..., columns], self.first[..., columns]
        second = self.second[..., columns[:, None], columns]
        return type(self)(self.count, self.weight, self.weight_squared, origin, first, second)

    def reweighted(self, factor: Floats) -> Self:
        """As if each group's weights had been multiplied by its `factor`."""
        return type(self)(
            self.count,
            self.weight * factor,
            self.weight_squared * factor**2,
            self.origin,
            self.first * factor[..., None],
            self.second * factor[..., None, None],
        )

    def effective(self) -> Self:
        """Reweighted so that each group weighs its effective size, as tests need."""
        return self.reweighted(_ratio(self.weight, self.weight_squared))

    def with_fit(self, mean: Floats, scatter: Floats) -> Self:
        """Groups of the same sizes that have this mean and scatter."""
        sizes = self.count, self.weight, self.weight_squared
        return type(self)(*sizes, mean, np.zeros_like(mean), scatter)

    @property
    def features(self) -> int:
        return self.origin.shape[-1]

    @property
    def effective_size(self) -> Floats:
        return _ratio(self.weight**2, self.weight_squared)

    @cached_property
    def mean(self) -> Floats:
        return self.origin + self._offset

    @cached_property
    def scatter(self) -> Floats:
        """Σw(x − mean)(x − mean)ᵀ."""
        scatter = self.second - self.first[..., :, None] * self._offset[..., None, :]
        return (scatter + scatter.mT) / 2

    def divisor(self, kind: Divisor) -> Floats:
        return divisor(self.weight, self.weight_squared, kind)

    def covariance(self, kind: Divisor = "unbiased") -> Floats:
        """(..., p, p) for each group; zero for a group too small to have one."""
        return self.scatter * _ratio(1.0, self.divisor(kind))[..., None, None]

    def pooled_covariance(self, kind: Divisor = "unbiased") -> Floats:
        """The covariance within the groups of the last leading axis, pooled by their size."""
        scale = _ratio(1.0, self.divisor(kind).sum(axis=-1))
        return self.scatter.sum(axis=-3) * scale[..., None, None]

    def between_scatter(self) -> Floats:
        """Σ_k Σw_k (mean_k − mean)(mean_k − mean)ᵀ over the groups of a single axis."""
        means = (self.origin - self.origin[0]) + self._offset
        shifts = means - self.weight @ means / self.weight.sum()
        return (shifts.T * self.weight) @ shifts

    @cached_property
    def _offset(self) -> Floats:
        return _ratio(self.first, self.weight[..., None])

    def _arrays(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)]


def divisor(weight: Floats, weight_squared: Floats, kind: Divisor) -> Floats:
    """Σw for the maximum-likelihood covariance, and Σw − Σw²/Σw (n − 1) for the unbiased one."""
    return weight if kind == "mle" else _ratio(weight**2 - weight_squared, weight)


def _ratio(top: Floats | float, bottom: Floats) -> Floats:
    """top / bottom, and 0 for an empty group."""
    return top / np.where(bottom == 0, np.inf, bottom)


def _products(weighted: Floats, x: Floats) -> Floats:
    """`weighted @ x`, which is symmetric. BLAS is faster on a few long columns one at a time."""
    n, p = x.shape
    if p >= 8 or n < 4096 or not x.flags.f_contiguous:
        return np.dot(weighted, x)
    products = np.empty((p, p))
    for i in range(p):
        products[i, i:] = products[i:, i] = np.dot(weighted[i], x[:, i:])
    return products


def _is_centred(x: Floats) -> bool:
    """Whether zero lies near enough to many rows to serve as their origin, which saves a pass."""
    ready = x.size > 2**14 and x.dtype == float and x.flags.forc
    return ready and bool((np.abs(x[0]) <= 2 * np.ptp(x[:32], axis=0)).all())


def _centre(x: Floats, origin: Floats, *, in_place: bool) -> Floats:
    """`x - origin` in double precision."""
    n, p = x.shape
    centred = x if in_place and x.dtype == float else np.empty_like(x, float)
    # NumPy is much faster on short rows once they are joined into long ones.
    joined = n - n % 64 if x.flags.c_contiguous and n > 512 and p < 64 else 0
    if joined:
        origins, shape = origin[None].repeat(64, axis=0).ravel(), (-1, 64 * p)
        np.subtract(x[:joined].reshape(shape), origins, out=centred[:joined].reshape(shape))
    np.subtract(x[joined:], origin, out=centred[joined:])
    return centred
