"""The files of one catalog must have the same columns, in the same units."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

import polars as pl

from mvpipe.catalog.names import find
from mvpipe.catalog.source import Column, Source
from mvpipe.catalog.units import same_unit
from mvpipe.errors import MvpipeError, listing

# pandas stores its row numbers under this name, but only once a filter has left holes in them.
PANDAS_INDEX = "__index_level_0__"


def common_columns(sources: Sequence[Source], keys: Collection[str]) -> tuple[Column, ...]:
    """The first file's columns, in types that hold every file's values; `keys` may become text."""
    tables = [{column.name: column for column in source.columns} for source in sources]
    if not all(PANDAS_INDEX in table for table in tables):
        tables = [{n: c for n, c in table.items() if n != PANDAS_INDEX} for table in tables]
    first = tables[0]
    for source, table in zip(sources, tables, strict=True):
        if odd := first.keys() ^ table.keys():
            raise _disagree(sources[0], source, f"only one has the columns {listing(sorted(odd))}.")
    textual = {find(key, first, str(sources[0].path)) for key in keys}
    columns = []
    for name in first:
        versions = [(source, table[name]) for source, table in zip(sources, tables, strict=True)]
        dtype = _dtype(versions, name in textual)
        columns.append(replace(first[name], dtype=dtype, unit=_unit(versions)))
    return tuple(columns)


def _unit(versions: Sequence[tuple[Source, Column]]) -> str:
    units = {column.unit: source for source, column in versions if column.unit}
    for (a, one), (b, other) in pairwise(units.items()):
        if not same_unit(a, b):
            raise _disagree(one, other, f"{versions[0][1].name} is in {a} and in {b}. Convert one.")
    return next(iter(units), "")


def _dtype(versions: Sequence[tuple[Source, Column]], textual: bool) -> pl.DataType:
    dtypes = {column.dtype: source for source, column in versions}
    if len(dtypes) > 1 and textual:
        return pl.String()
    if len(dtypes) == 1 or all(dtype.is_numeric() for dtype in dtypes):
        empty = [pl.DataFrame(schema={"value": dtype}) for dtype in dtypes]
        return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    # A text file gives a column that it leaves empty an arbitrary type.
    name = versions[0][1].name
    held = {column.dtype: source for source, column in versions if _has_values(source, name)}
    if len(held) > 1:
        (a, one), (b, other), *_ = held.items()
        remedy = "If a word stands for a gap, list it under read.missing."
        raise _disagree(one, other, f"{name} holds {a} and {b}. {remedy}")
    return next(iter(held), pl.String())


def _has_values(source: Source, name: str) -> bool:
    chunks = (chunk for span in source.split(2**40) for chunk in source.chunks(span))
    return any(chunk.frame[name].count() for chunk in chunks)


def _disagree(one: Source, other: Source, how: str) -> MvpipeError:
    return MvpipeError(f"{one.path} and {other.path} do not form one catalog: {how}")
