"""From the cells of one column, as stored, to typed values with null for every kind of gap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from mvpipe.catalog.source import FAULTS, Column, in_either_precision

NOT_A_VALUE = r"(?i)^(-+|\?|nan|na|n/a|null|none)$"
FLAGS = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}
ARRAY = pl.List(pl.Float64)


@dataclass(frozen=True)
class Field(Column):
    """A column as declared; any nested type, such as ARRAY, has it left out.

    nulls: the values that stand for a gap.
    is_text: whether its cells are stored as text, whatever their type.
    """

    nulls: tuple[str, ...] = ()
    is_text: bool = False

    @property
    def is_scalar(self) -> bool:
        return not self.dtype.is_nested()

    @property
    def is_flag(self) -> bool:
        return self.dtype == pl.Boolean


def numpy_dtype(dtype: np.dtype) -> pl.DataType:
    if dtype.kind not in "biufSU" or not dtype.itemsize:
        return ARRAY
    return from_numpy(np.zeros(1, dtype)).dtype


def from_numpy(
    values: np.ndarray, gaps: np.ndarray | None = None, encoding: str = "utf-8"
) -> pl.Series:
    if values.dtype.kind == "S":
        import pyarrow as pa

        # C programs leave rubbish after the NUL that ends a text, and pyarrow stops at it.
        series = pl.Series(pa.array(values))
        if np.ascontiguousarray(values).view("u1").max(initial=0) >= 128:
            series = pl.Series(np.strings.decode(series.to_numpy().astype(values.dtype), encoding))
        series = series.cast(pl.String)
    else:
        series = pl.Series(values.astype(values.dtype.newbyteorder("="), copy=False))
    return series if gaps is None or not gaps.any() else series.set(pl.Series(gaps), None)


def tidy_dtype(dtype: pl.DataType) -> pl.DataType:
    if dtype in (pl.Categorical, pl.Enum, pl.Binary):
        return pl.String()
    if dtype in (pl.Null, pl.Float16) or (isinstance(dtype, pl.Decimal) and dtype.scale):
        return pl.Float64()
    return dtype


def tidy(
    cells: pl.Series, dtype: pl.DataType, gaps: Sequence[str]
) -> tuple[pl.Series, list[pl.DataFrame]]:
    """The values, and the faults of any cells that are not of this type."""
    name, cells = cells.name, cells.alias("")  # polars would read a name like ^a.*$ as a pattern
    faults = []
    if cells.dtype == pl.String or dtype == pl.String:
        text = cells.cast(pl.String).str.strip_chars()
        values = text = _without(text, pl.Series(["", *gaps]))
        if dtype != pl.String:
            values = _parse(text, dtype)
            if values.null_count() > text.null_count():
                faults.append(unreadable(text.alias(name), values))
    else:
        values = cells.cast(dtype)
    if gaps and dtype.is_numeric():
        values = _without(values, in_either_precision(_numbers(gaps, dtype)))
    if dtype.is_float() and values.is_nan().any():
        values = values.fill_nan(None)
    return values.alias(name), faults


def _parse(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype == pl.Boolean:
        return text.str.to_lowercase().replace_strict(FLAGS, default=None, return_dtype=dtype)
    values = text.cast(dtype, strict=False)
    if values.null_count() == text.null_count():
        return values
    if dtype.is_float():  # Fortran writes 1.5D+03
        return text.str.replace(r"([\d.])[dD]([+-]?\d+)$", "${1}e${2}").cast(dtype, strict=False)
    hexadecimal = text.str.extract(r"^0x(\w+)$").str.to_integer(base=16, strict=False)
    whole = text.str.replace(r"\.0*$", "").cast(dtype, strict=False)
    return whole.fill_null(hexadecimal.cast(dtype, strict=False))


def _numbers(words: Sequence[str], dtype: pl.DataType) -> pl.Series:
    """The words that are numbers of this type, so that 99.999 matches at float32's precision."""
    return _parse(pl.Series(words), dtype if dtype.is_float() else pl.Int128()).cast(
        dtype, strict=False
    )


def _without(values: pl.Series, gaps: pl.Series) -> pl.Series:
    for gap in gaps.drop_nulls():
        if (is_gap := values == pl.Series([gap], dtype=values.dtype)).any():
            values = values.set(is_gap.fill_null(False), None)
    return values


def unreadable(text: pl.Series, values: pl.Series, reason: str = "is not a number") -> pl.DataFrame:
    name, text = text.name, text.alias("")
    rows = (values.is_null() & ~text.str.contains(NOT_A_VALUE)).arg_true()
    if values.dtype.is_integer():
        reason = f"is not a whole number that fits the declared {values.dtype}"
    elif values.dtype == pl.Boolean:
        reason = "is neither true nor false"
    found = pl.DataFrame({"row": rows, "value": text.gather(rows)})
    faults = found.select("row", pl.lit(name).alias("column"), "value", reason=pl.lit(reason))
    return faults.cast(FAULTS)
