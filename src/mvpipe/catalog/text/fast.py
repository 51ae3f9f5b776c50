"""Reading a block with polars' CSV parser, and proving that the careful path would agree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from mvpipe.catalog.text.cells import may_be_rounded, trim
from mvpipe.catalog.text.columns import Layout
from mvpipe.catalog.text.dialect import SPACES, Dialect, unix_lines


def read_clean(block: bytes, dialect: Dialect, layout: Layout) -> pl.DataFrame | None:
    """The typed rows of a block, or None if anything in it needs a closer look."""
    notation = layout.notation
    data = _prepare(block, dialect)
    if data is None or (notation.decimal_comma and dialect.separator == ","):
        return None
    numbers = {f.position: f for f in layout.fields if f.kind not in ("text", "angle")}
    frame = _parse(
        data,
        dialect,
        [numbers[j].column.dtype if j in numbers else pl.String() for j in range(layout.width)],
        null_values={str(j): f.usual_gap for j, f in numbers.items() if f.usual_gap} or None,
        decimal_comma=notation.decimal_comma,
    )
    if frame is None:
        return None
    texts = [column for column in frame if column.dtype == pl.String]

    def outside_text(character: str) -> int:
        inside = sum(column.str.count_matches(character, literal=True).sum() for column in texts)
        return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character))) - int(inside)

    # polars pads a short row with nulls, so only a null in the last column can hide one.
    if frame[:, -1].has_nulls() and outside_text(dialect.separator) != len(frame) * (
        frame.width - 1
    ):
        return None
    if notation.decimal_comma and b"." in data and outside_text("."):
        return None
    if (
        0 not in numbers
        and (b"#" in data or b"`" in data)
        and frame[:, 0].str.contains(r"^\s*[#`]").any()
    ):
        return None
    last = frame[:, -1]
    if last.dtype == pl.String and b"#" in data and last.str.contains(r"\s#\D|#\s").any():
        return None
    if b'"' in data and any(column.str.contains('"', literal=True).any() for column in texts):
        return None
    if any((trim(frame[:, j]) != "").any() for j in layout.unused):
        return None

    columns = {}
    for field in layout.fields:
        column = frame[:, field.position]
        if field.position not in numbers:
            column, faults = notation.read(field, column)
            if len(faults):
                return None
        elif field.kind == "whole" and may_be_rounded(column):
            return None
        else:
            column = notation.blank_placeholders(column)
        columns[field.column.name] = column
    typed = pl.DataFrame(columns)
    if all(column.has_nulls() for column in typed):
        blank = typed.select(pl.all_horizontal(pl.all().is_null()).any()).item()
        return None if blank else typed
    return typed


def peek(
    block: bytes, dialect: Dialect, width: int, positions: Sequence[int]
) -> pl.DataFrame | None:
    """The cells at some positions, with no check that the rows are sound."""
    data = _prepare(block, dialect)
    types = [pl.String()] * width
    return _parse(data, dialect, types, positions, comment_prefix="#") if data else None


def _prepare(block: bytes, dialect: Dialect) -> bytes | None:
    """The block with one byte between cells, if that can be had."""
    if len(dialect.separator.encode()) > 1 or dialect.has_single_quotes(block):
        return None
    if b"\\" in block and b'\\"' in block:
        return None
    data = unix_lines(block)
    if data.endswith(b"\n\n"):
        data = data.rstrip(b"\n") + b"\n"
    if dialect.separator != SPACES:
        return data
    squeezed = _squeeze(data)
    return None if b'"' in data and squeezed != data else squeezed


def _squeeze(data: bytes) -> bytes:
    """Leave one space between cells, and none at either end of a line."""
    codes = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    keep = codes != ord(" ")
    keep[1:] |= codes[:-1] > ord(" ")
    codes = _select(codes, keep)
    trailing = codes == ord(" ")
    trailing[:-1] &= codes[1:] == ord("\n")
    return (_select(codes, ~trailing) if trailing.any() else codes).tobytes()


def _select(codes: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """The same as codes[keep], in half the time."""
    return pl.Series(codes).filter(pl.Series(keep)).to_numpy()


def _parse(
    data: bytes,
    dialect: Dialect,
    types: Sequence[pl.DataType],
    positions: Sequence[int] | None = None,
    **options: Any,
) -> pl.DataFrame | None:
    schema = {str(position): dtype for position, dtype in enumerate(types)}
    try:
        rows = pl.scan_csv(
            data, has_header=False, separator=dialect.separator, schema=schema, **options
        )
        return (rows if positions is None else rows.select(map(str, positions))).collect()
    except pl.exceptions.PolarsError:
        return None
