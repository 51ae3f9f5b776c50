"""The batch of rows that every pass works on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Rows:
    """Rows of a catalog; the first axis of every array runs over them.

    x: (n, p) features in either memory order, NaN where missing.
    label: index of the row's class, or -1 for a row that is not in the fit, being unlabelled or
        incomplete.
    position: place in the catalog, from 0. Random draws depend on this and the seed alone.
    weight: None when all rows count alike.
    rank: place among the fitted rows of the same class, from 0; it stratifies folds and samples.
    noise: (n, p, p) covariance of each row's measurement errors.
    """

    x: Floats
    label: Ints
    position: Ints | range
    weight: Floats | None = None
    rank: Ints | None = None
    noise: Floats | None = None

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: slice | Ints) -> Self:
        return type(self)(*(_take(getattr(self, field.name), index) for field in fields(self)))

    @classmethod
    def unlabelled(cls, x: Floats, noise: Floats | None = None) -> Self:
        return cls(x, np.broadcast_to(np.int8(-1), len(x)), range(len(x)), noise=noise)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        joined: list[Any] = [
            None if column[0] is None else np.concatenate([_array(part) for part in column])
            for column in columns
        ]
        return cls(*joined)

    @property
    def positions(self) -> Ints:
        return _array(self.position)

    @property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.weight is None else self.weight

    def where(self, keep: Flags) -> Self:
        return self if keep.all() else self[np.flatnonzero(keep)]

    def fitted(self) -> Self:
        return self.where(self.label >= 0)

    def select(self, columns: Ints) -> Self:
        """The same rows with only these features, which are given in rising order."""
        if len(columns) == self.x.shape[1]:
            return self
        noise = None if self.noise is None else self.noise[:, columns[:, None], columns]
        return replace(self, x=self.x[:, columns], noise=noise)

    def blocks(self, size: int) -> Iterator[Self]:
        """At least one block, so that no rows still have a summary."""
        return (self[start : start + size] for start in range(0, len(self) or 1, size))


def _array(values: Any) -> Any:
    return np.arange(values.start, values.stop) if isinstance(values, range) else values


def _take(values: Any, index: slice | Ints) -> Any:
    if values is None:
        return None
    if isinstance(index, slice):
        return values[index]
    if isinstance(values, range):
        return index + values.start
    return take_rows(values, index)


def take_rows(values: NDArray[Any], index: Ints) -> NDArray[Any]:
    """`values[index]` in the same memory order, several times as fast as NumPy's indexing."""
    if values.flags.c_contiguous:
        return values.take(index, axis=0)
    if values.ndim > 1 and values.strides[0] < values.strides[-1]:
        *others, last = range(values.ndim)
        return values.transpose(*others[1:], last, 0).take(index, axis=-1).transpose(last, *others)
    return values[index]
