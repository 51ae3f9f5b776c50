"""How a catalog is read, found in one streaming pass: what `mvpipe inspect` shows."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from mvpipe.catalog.agreement import common_columns
from mvpipe.catalog.reading import Paths, first_fault, open_catalog, placed_chunks
from mvpipe.catalog.source import Column
from mvpipe.errors import listing


@dataclass(frozen=True)
class ColumnFacts:
    """`gaps` includes unreadable cells; `low` and `high` are None for a column with no values."""

    column: Column
    gaps: int = 0
    low: Any = None
    high: Any = None

    def including(self, values: pl.Series) -> "ColumnFacts":
        values = values.alias("").cast(self.column.dtype)
        ends = [end for end in (self.low, self.high, values.min(), values.max()) if end is not None]
        gaps = self.gaps + values.null_count()
        return replace(self, gaps=gaps, low=min(ends, default=None), high=max(ends, default=None))

    def cells(self) -> tuple[str, ...]:
        column = self.column
        kind = "number" if column.dtype.is_float() else "integer"
        if not column.dtype.is_numeric():
            kind = "text" if column.dtype == pl.String else str(column.dtype.base_type()).lower()
        extent = "" if self.low is None else f"{_short(self.low)} to {_short(self.high)}"
        return column.name, kind, column.unit, f"{self.gaps:,}", extent, column.description


@dataclass(frozen=True)
class Inspection:
    """`unreadable` counts the cells and rows at fault, and `first_fault` describes one."""

    files: tuple[str, ...]
    format: str
    rows: int
    columns: tuple[ColumnFacts, ...]
    unreadable: int
    first_fault: str | None
    notes: tuple[str, ...]

    def __str__(self) -> str:
        table: list[tuple[str, ...]] = [("column", "type", "unit", "gaps", "range", "description")]
        table += [facts.cells() for facts in self.columns]
        widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
        shape = f"{self.rows:,} rows × {len(self.columns)} columns"
        lines = [f"{listing(self.files)}: {self.format}, {shape}", ""]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        remarks = list(self.notes)
        if self.unreadable:
            remarks.append(f"Unreadable cells or rows: {self.unreadable:,}. {self.first_fault}")
        return "\n".join([*lines, "", *remarks]).rstrip()


def inspect_catalog(catalog: Paths, **read: object) -> Inspection:
    """Takes what `read_catalog` takes, but counts faults in place of stopping at one."""
    sources = [source for source, _ in open_catalog(catalog, read)]
    columns = [ColumnFacts(column) for column in common_columns(sources, ())]
    rows, unreadable, fault = 0, 0, None
    for source in sources:
        for span, start, chunk in placed_chunks(source):
            columns = [facts.including(chunk.frame[facts.column.name]) for facts in columns]
            rows += chunk.frame.height
            unreadable += chunk.faults.height
            if unreadable and not fault:
                fault = first_fault(source, span, start, chunk.faults)
    return Inspection(
        files=tuple(dict.fromkeys(str(source.path) for source in sources)),
        format=", ".join(dict.fromkeys(source.format for source in sources)),
        rows=rows,
        columns=tuple(columns),
        unreadable=unreadable,
        first_fault=fault,
        notes=tuple(dict.fromkeys(note for source in sources for note in source.notes)),
    )


def _short(value: object) -> str:
    text = f"{value:.7g}" if isinstance(value, float) else " ".join(str(value).split())
    return text if len(text) <= 20 else text[:19] + "…"
