"""What every file format provides: a table that can be split into spans and read in chunks."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

FAULTS = pl.Schema({"row": pl.Int64, "column": pl.String, "value": pl.String, "reason": pl.String})
COMMENT_OR_ROW = 'could be a comment or a row; start a comment with "# ", or quote the cell'


class Caution(str):
    """A note that rows or columns may be absent, which even a caller who sees no notes is told."""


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
