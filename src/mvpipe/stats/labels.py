"""Class labels of any type as small integers, with no sort over the rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvpipe.errors import MvpipeError
from mvpipe.stats.rows import Ints

BLOCK = 2**17


def encode(y: Any, classes: NDArray[Any] | None = None) -> tuple[NDArray[Any], Ints]:
    """The sorted classes and each row's place among them; -1 for a label that is None or NaN."""
    found, codes = _factorise(y)
    if classes is None:
        classes = np.sort(found)
    elif len(unknown := np.setdiff1d(found, classes)):
        raise MvpipeError(f"y has the label {unknown[0]!r}, which is not one of the classes.")
    places = np.append(classes.searchsorted(found), -1).astype(
        np.min_scalar_type(-len(classes) - 1)
    )
    if np.array_equal(places[:-1], np.arange(len(found))):
        return classes, codes.astype(places.dtype, copy=False)
    return classes, places.take(codes)


def _factorise(y: Any) -> tuple[NDArray[Any], Ints]:
    """Distinct labels in any order, and each row's index among them."""
    if hasattr(y, "factorize"):  # pandas
        codes, found = y.factorize()
        return np.asarray(found), codes
    if hasattr(y, "to_arrow") and y.dtype.to_python() is str:  # polars
        return _factorise_text(y)
    labels = np.asarray(y)
    if labels.ndim != 1:
        raise MvpipeError(f"y must be one label for each row, but has shape {labels.shape}.")
    if labels.dtype.kind in "iub" and len(labels):
        low, high = int(labels.min()), int(labels.max())
        if high - low < 127 and abs(low) < 2**62:
            codes = (
                np.subtract(labels, low, dtype=np.int8, casting="unsafe")
                if abs(low) < 127
                else (labels - labels.min()).astype(np.int8)
            )
            present = np.array([(codes == code).any() for code in range(high - low + 1)])
            if present.all():
                return np.arange(low, high + 1).astype(labels.dtype), codes
    if labels.dtype.kind == "O":
        known = np.array([label is not None and label == label for label in labels], bool)
        codes = np.full(len(labels), -1)
        found, codes[known] = np.unique(labels[known], return_inverse=True)
        return found, codes
    found = np.unique(labels)
    found = found[found == found]
    return found, np.where(labels == labels, found.searchsorted(labels), -1)


def _factorise_text(y: Any) -> tuple[NDArray[Any], Ints]:
    import polars as pl

    found = y.unique().drop_nulls().cast(pl.String).sort()
    codes = y.cast(pl.Enum(found)).to_physical().cast(pl.Int32).fill_null(-1)
    return found.to_numpy(), codes.to_numpy()
