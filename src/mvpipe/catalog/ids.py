"""Identifiers, kept exact: which form they take, and whether any is rounded or repeated."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

SORTED_AT_ONCE = 16_000_000
# Whole numbers as pandas, R and spreadsheets write them: 14976.0, 1e+05, 6.05E+18.
_FLOAT_SPELLING = r"^(?:[0-9]+\.0+|[0-9](?:\.([0-9]+)[eE]\+?|[eE]\+)[0-9]+)$"


def exact(ids: pl.Series) -> tuple[pl.Series, str | None]:
    """The ids as integers or trimmed text, and one that has lost digits, if there is any."""
    ids = ids.alias("id")
    if ids.dtype.is_integer():
        return ids, None
    text = ids.cast(pl.String).str.strip_chars()
    text = text.set(text == "", None)
    if not text.str.contains_any([".", "+"]).any():
        return text, None
    number = pl.col("id").cast(pl.Float64, strict=False)
    spelt_as_float = pl.col("id").str.contains(_FLOAT_SPELLING)
    decimals = pl.col("id").str.extract(_FLOAT_SPELLING).str.len_bytes()
    all_digits_shown = (number < 10.0 ** (decimals + 1)).fill_null(True)
    fits = number.abs() < 2 ** (24 if ids.dtype == pl.Float32 else 53)
    intact = spelt_as_float & fits & all_digits_shown & (number == number.floor())
    whole = number.cast(pl.Int64, strict=False).cast(pl.String)
    table = text.to_frame()
    rounded = table.filter(spelt_as_float & ~intact)["id"]
    mended = table.select(id=pl.when(intact).then(whole).otherwise("id"))["id"]
    return mended, rounded[0] if len(rounded) else None


def as_integers(ids: pl.Series, dtype: pl.DataType) -> pl.Series:
    """The ids in an integer type, with null for any that would not read the same: 007, +7, M31."""
    numbers = ids.cast(dtype, strict=False)
    return numbers if ids.dtype.is_integer() else numbers.set(_padded(ids), None)


def integer_types(ids: pl.Series) -> list[pl.DataType]:
    """Those of Int64 and UInt64 that hold every one of these ids without loss."""
    numbers = as_integers(ids, pl.Int64())
    if numbers.null_count() == ids.null_count():
        return [pl.Int64()] if (numbers < 0).any() else [pl.Int64(), pl.UInt64()]
    return [pl.UInt64()] if as_integers(ids, pl.UInt64()).null_count() == ids.null_count() else []


def _padded(text: pl.Series) -> pl.Series:
    # Digits from 1 to 9 sort after signs and zeros, so the minimum nearly always settles it.
    if str(text.min()) >= "1":
        return pl.repeat(False, len(text), eager=True)
    return text.str.contains(r"^(\+|-0|0.)").fill_null(False)


def fingerprints(ids: pl.Series) -> np.ndarray:
    """Evenly spread 64-bit numbers, one to one with integer ids and all but so with text."""
    if ids.dtype.is_integer():
        return ids.fill_null(0).to_numpy().view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return ids.hash().to_numpy()


def count_repeats(batches: Iterable[pl.Series], total: int) -> tuple[int, int | None]:
    """How many ids repeat an earlier one, and the fingerprint of one that does.

    Fingerprints are dealt into files by their value, so that each file can be sorted in memory.
    """
    piles = total // SORTED_AT_ONCE + 1
    edges = np.array([2**64 * pile // piles for pile in range(1, piles)], dtype=np.uint64)
    repeats, example = 0, None
    with TemporaryDirectory(prefix="mvpipe-ids-") as folder:
        paths = [Path(folder, str(pile)) for pile in range(piles)]
        for ids in batches:
            prints = fingerprints(ids.drop_nulls())
            prints = np.sort(prints) if piles > 1 else prints
            for path, pile in zip(paths, np.split(prints, prints.searchsorted(edges)), strict=True):
                with path.open("ab") as file:
                    file.write(pile.data)
        for path in paths:
            pile = np.fromfile(path, np.uint64)
            pile.sort()
            same = pile[1:] == pile[:-1]
            repeats += int(np.count_nonzero(same))
            if example is None and same.any():
                example = int(pile[same.argmax()])
    return repeats, example
