"""Class labels of any type as small integers, with no sort over the rows."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mvpipe.errors import MvpipeError, suggest
from mvpipe.stats.groups import index_type
from mvpipe.stats.passes import each
from mvpipe.stats.rows import Floats, Ints

Labels = NDArray[Any]

MOST_CLASSES = 3000
BLOCK = 2**17


def encode(y: Any, classes: Labels | None = None) -> tuple[Labels, Ints]:
    """The sorted classes and each row's place among them; -1 for a label that is None or NaN."""
    found, codes = _factorise(y)
    classes = found if classes is None else _factorise(classes)[0]
    _require_classes(classes)
    try:
        classes = np.unique(classes)
    except TypeError:
        raise MvpipeError("y mixes text and numbers. Give all labels one type.") from None
    place = {label: k for k, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in place]:
        raise MvpipeError(f"y has the label {unknown[0]!r}, which is not among `classes`.")
    places = np.array([*map(place.get, found.tolist()), -1], index_type(len(classes)))
    if np.array_equal(places[:-1], np.arange(len(found))):
        return classes, codes.astype(places.dtype, copy=False)
    return classes, places.take(codes)


def target_index(target: object, classes: Labels) -> int:
    """The place of the class that has this label, or this name."""
    for k, label in enumerate(classes.tolist()):
        if target == label or str(target) == str(label):
            return k
    names = map(str, classes.tolist())
    raise MvpipeError(f'target: there is no class "{target}". {suggest(str(target), names)}')


def default_target(classes: Sequence[str], counts: Floats | Ints, features: int) -> int:
    """The class "signal", in any case; else the rarest that QDA can fit; else the largest."""
    folded = [name.casefold() for name in classes]
    if "signal" in folded:
        return folded.index("signal")
    fittable = np.flatnonzero(counts > features)
    return int(fittable[counts[fittable].argmin()] if len(fittable) else counts.argmax())


def is_masked(values: Any) -> bool:
    """Whether this is a masked array, NumPy's or astropy's, whose mask `np.asarray` would drop."""
    return isinstance(values, np.ndarray) and hasattr(values, "filled")


def _require_classes(found: Labels) -> None:
    if not len(found):
        raise MvpipeError("y has no labels: every one is None or NaN.")
    if found.dtype.kind == "f" and not (np.isfinite(found) & (found == found.round())).all():
        raise MvpipeError("Unknown label type: y is continuous. Give each row's class.")
    if len(found) > MOST_CLASSES:
        raise MvpipeError(f"y has over {MOST_CLASSES} distinct labels. Give each row's class.")


def _factorise(y: Any) -> tuple[Labels, Ints]:
    """Distinct labels in any order, and each row's index among them."""
    library = type(y).__module__.partition(".")[0] if len(getattr(y, "shape", ())) == 1 else None
    if library == "pandas" and not isinstance(y.dtype, np.dtype):
        codes, found = y.factorize()
        return np.asarray(found), codes
    if library == "polars" and y.dtype.to_python() is str:
        return _factorise_polars(y)
    if is_masked(y) and y.ndim == 1:
        known, codes = ~np.ma.getmaskarray(y), np.full(len(y), -1)
        found, codes[known] = _factorise(np.asarray(y)[known])
        return found, codes
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and not isinstance(y, np.ndarray):
        labels = np.asarray(y, object)  # or a NaN among the names would become the class "nan"
    if labels.ndim != 1:
        raise MvpipeError(f"y must be one label for each row, but has shape {labels.shape}.")
    return _factorise_objects(labels.tolist()) if labels.dtype == object else _search(labels)


def _search(labels: Labels) -> tuple[Labels, Ints]:
    """Look every row up among the labels of a sample; only those that it missed need a sort."""
    found = _distinct(labels[:: len(labels) // 512 + 1])
    blocks = (labels[start : start + BLOCK] for start in range(0, len(labels) or 1, BLOCK))
    codes = np.concatenate(list(each(partial(_look_up, found), blocks)))
    if len(missed := np.flatnonzero(codes < 0)) and len(rare := _distinct(labels[missed])):
        places = _look_up(rare, labels[missed])
        codes = codes.astype(index_type(len(found) + len(rare)))
        codes[missed] = np.where(places < 0, -1, places.astype(codes.dtype) + len(found))
        found = np.concatenate([found, rare])
    return found, codes


def _distinct(labels: Labels) -> Labels:
    return np.unique(labels[labels == labels])


def _look_up(found: Labels, labels: Labels) -> Ints:
    """Where each label stands among the sorted ones, or -1."""
    if len(found) > (16 if labels.dtype.kind in "biuf" else 2):
        places = found[:-1].searchsorted(labels)
        return np.where(found.take(places) == labels, places, -1).astype(index_type(len(found)))
    codes = np.full(len(labels), -1, np.int8)
    for k, label in enumerate(found):
        codes += (labels == label).view(np.int8) * np.int8(k + 1)
    return codes


def _factorise_objects(labels: list[Any]) -> tuple[Labels, Ints]:
    places = dict.fromkeys(labels, -1)
    found = [label for label in places if _is_known(label)]
    places.update((label, k) for k, label in enumerate(found))
    codes = np.fromiter(map(places.__getitem__, labels), index_type(len(found)), len(labels))
    textual = any(isinstance(label, str) for label in found)
    return np.array(found, object if textual else None), codes


def _is_known(label: Any) -> bool:
    same = label == label  # false for NaN, and neither true nor false for pandas.NA
    return label is not None and isinstance(same, bool | np.bool_) and bool(same)


def _factorise_polars(y: Any) -> tuple[Labels, Ints]:
    """By 64-bit hashes, which polars makes ten times as fast as it looks a text up."""
    hashes, codes = _search(y.hash().to_numpy())
    examples = np.empty(len(hashes), np.intp)
    examples[codes] = np.arange(len(codes))
    found, places = _factorise_objects(y.gather(examples).to_list())
    return found, places.take(codes)
