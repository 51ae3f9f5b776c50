"""Arrays and data frames in memory as rows, so that the library runs the workflow's passes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from mvpipe.errors import MvpipeError
from mvpipe.stats.groups import ranks
from mvpipe.stats.labels import default_target, encode, is_masked, target_index
from mvpipe.stats.moments import Moments
from mvpipe.stats.passes import block_rows, summarise
from mvpipe.stats.rows import Floats, Ints, Rows

Summary = TypeVar("Summary")


@dataclass(frozen=True, eq=False)
class Dataset:
    """`classes` are the sorted labels, as they were given. Incomplete rows keep their label in
    `given` and lose it in `rows`."""

    given: Rows
    classes: NDArray[Any]
    features: tuple[str, ...]

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        uncertainties: Any = None,
        classes: NDArray[Any] | None = None,
    ) -> Self:
        """With no `y` all rows form one class. `classes`, if given, must hold every label."""
        x = matrix(X)
        if x.ndim != 2 or not x.size:
            raise MvpipeError(f"X must have rows and columns, but has shape {x.shape}.")
        label: Ints
        if y is None:
            classes, label = np.array(["all"]), np.zeros(len(x), np.int8)
        else:
            classes, label = encode(y, classes)
        weight = None if sample_weight is None else np.asarray(matrix(sample_weight), float)
        for name, values in (("y", label), ("sample_weight", weight)):
            if values is not None and values.shape != (len(x),):
                raise MvpipeError(f"X has {len(x)} rows, but {name} has shape {values.shape}.")
        if weight is not None and not (np.isfinite(weight).all() and weight.any()):
            raise MvpipeError("sample_weight must be finite, and the weights not all zero.")
        rows = Rows(x, label, range(len(x)), weight, noise=noise_matrices(uncertainties, x))
        return cls(rows, classes, column_names(X) or tuple(f"x{i}" for i in range(x.shape[1])))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, self.classes.tolist()))

    @cached_property
    def moments(self) -> Moments:
        """Of each class's complete rows."""
        classes = len(self.classes)

        def measure(rows: Rows) -> Moments:
            # Gaps are rare, and show in the sums, so only then are the rows searched for them.
            with np.errstate(invalid="ignore", over="ignore"):
                moments = Moments.of(rows.x, rows.label, classes, rows.weight)
            if np.isfinite(moments.second).all():
                return moments
            rows = _without_gaps(rows)
            return Moments.of(rows.x, rows.label, classes, rows.weight)

        size = Moments.block_rows(len(self.features), classes)
        return summarise(measure, self.given.blocks(size))

    @cached_property
    def rows(self) -> Rows:
        complete = self.moments.count.sum() == len(self.given)
        return self.given if complete else _without_gaps(self.given)

    @cached_property
    def ranked(self) -> Rows:
        """`rows` with the ranks that folds need."""
        return replace(self.rows, rank=ranks(self.rows.label, len(self.classes)))

    def target(self, name: object) -> int:
        """The class of this name; by default "signal", else the rarest that QDA can fit."""
        if name is None:
            return default_target(self.names, self.moments.count, len(self.features))
        return target_index(name, self.classes)

    def summarise(self, function: Callable[[Rows], Summary], size: int | None = None) -> Summary:
        """One pass over the `ranked` rows."""
        size = size or block_rows(len(self.features))
        return summarise(function, self.ranked.blocks(size))


def matrix(X: Any) -> Floats:
    """An array or data frame as floats, with no copy where none is needed."""
    try:
        x = np.asarray(X.astype(float).filled(np.nan) if is_masked(X) else X)
        if x.dtype == object and hasattr(X, "isna"):  # pandas.NA does not cast to NaN
            x = X.to_numpy(float, na_value=np.nan)
        if x.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        return x if x.dtype in (np.float32, np.float64) else x.astype(float)
    except ValueError as error:
        raise MvpipeError(f"Features and weights must be real numbers: {error}") from None


def column_names(X: Any) -> tuple[str, ...] | None:
    names = tuple(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def noise_matrices(uncertainties: Any, x: Floats) -> Floats | None:
    """(n, p, p) error covariances, from those or from (n, p) standard deviations."""
    if uncertainties is None:
        return None
    errors = np.asarray(matrix(uncertainties), float)
    if errors.shape not in (x.shape, (*x.shape, x.shape[1])):
        raise MvpipeError(
            f"uncertainties must be {x.shape} standard deviations, or a covariance for each row."
        )
    own = errors if errors.ndim == 2 else errors.diagonal(axis1=1, axis2=2)
    if not (np.isnan(x) | (np.isfinite(own) & (own >= 0))).all():
        raise MvpipeError("Each value needs an uncertainty that is finite and not negative.")
    errors = np.nan_to_num(errors)
    return errors if errors.ndim == 3 else errors[:, :, None] ** 2 * np.eye(x.shape[1])


def _without_gaps(rows: Rows) -> Rows:
    if (np.abs(rows.x) > min(1e150, float(np.finfo(rows.x.dtype).max))).any():
        raise MvpipeError("A feature is infinite, or too large to square. Mark gaps with NaN.")
    return replace(rows, label=np.where(np.isnan(rows.x).any(axis=1), -1, rows.label))
