"""What every file format provides: a table that can be split into spans and read in chunks."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

FAULTS = pl.Schema({"row": pl.Int64, "column": pl.String, "value": pl.String, "reason": pl.String})
COMMENT_OR_ROW = 'could be a comment or a row; start a comment with "# ", or quote the cell'


def id_gaps(missing: Sequence[str]) -> tuple[str, ...]:
    """Those that hold for ids too. 99 may mark a gap in a magnitude, and still name a star."""
    return tuple(gap for gap in missing if not re.fullmatch(r"[0-9]+(\.0*)?", gap.strip()))


def in_either_precision(gaps: pl.Series) -> pl.Series:
    """With 99.999 goes 99.9990005493164, which is what single precision made of it."""
    if gaps.dtype != pl.Float64:
        return gaps
    widened = gaps.cast(pl.Float32).cast(pl.Float64)
    return pl.concat([gaps, widened.filter(widened.is_finite() & (widened != gaps))])


class Caution(str):
    """A note that puts the results in doubt, which even a caller who sees no notes is told."""


@dataclass(frozen=True)
class Column:
    name: str
    dtype: pl.DataType
    unit: str = ""
    description: str = ""
    ucd: str = ""


@dataclass(frozen=True)
class Span:
    """A stretch of a table, in whatever its format counts: bytes, rows or row groups."""

    start: int
    stop: int


@dataclass(frozen=True)
class Chunk:
    """Consecutive records of a table, with null for each gap and each cell that was unreadable.

    `faults` lists the latter: `row` indexes `frame`, `column` is null where the whole record is
    at fault, and `reason` completes a sentence that starts with the value ("is not a number").
    """

    frame: pl.DataFrame
    faults: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=FAULTS))


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """One table of one file. It holds no rows and no open file, so it can be sent to a job."""

    path: Path
    format: str
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()

    @abstractmethod
    def with_id(self, name: str) -> "Source":
        """The same table, where `read.missing` spares the numbers in the column of this name."""

    def empty_row(self) -> str | None:
        """Where a row with only empty cells was skipped as a blank line, if one precedes data."""
        return None

    def narrowed(self, names: Collection[str]) -> "Source":
        """The same table with at least these columns, and no others if that saves work."""
        return self

    @abstractmethod
    def split(self, rows: int) -> list[Span]:
        """One or more spans of about `rows` records that cover the table, in order."""

    @abstractmethod
    def chunks(self, span: Span) -> Iterator[Chunk]:
        """The records of a span, in order and in bounded memory, typed as `columns` says."""

    @abstractmethod
    def locate(self, span: Span, records: Sequence[int]) -> list[str]:
        """Where a user finds these records, counted from 0 within the span: "line 7", "row 3"."""
