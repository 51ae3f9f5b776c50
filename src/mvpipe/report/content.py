"""What a report is made of. All text is plain: nothing in it is read as markup."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mvpipe.report.spreadsheet import guard_text

Cell = str | int | float | None


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Note:
    """A warning, set off from the text around it."""

    text: str


@dataclass(frozen=True)
class Code:
    """Text whose lines and spaces are kept: a command, a config, a formula."""

    text: str


@dataclass(frozen=True)
class Picture:
    """A figure, also saved as figures/<name>.png."""

    name: str
    caption: str
    png: bytes = field(repr=False)


@dataclass(frozen=True)
class Table:
    """A table, also saved whole as tables/<name>.csv.

    `formats` maps a column's heading to how the page shows its numbers: "percent" for shares,
    "p" for p-values, "plain" for ids, or a format specification such as ".2f". By default,
    integers have thousands separators and other numbers about four significant digits.
    """

    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    formats: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError(f"Each row of table {self.name} needs {len(self.header)} cells.")

    def csv(self) -> str:
        """Every row at full precision, safe to open in a spreadsheet. A gap is an empty cell."""
        file = io.StringIO()
        csv.writer(file).writerows(map(_written, row) for row in (self.header, *self.rows))
        return file.getvalue()


def is_gap(cell: Cell) -> bool:
    return cell is None or (not isinstance(cell, str) and math.isnan(cell))


def _written(cell: Cell) -> str:
    return "" if is_gap(cell) else guard_text(cell) if isinstance(cell, str) else str(cell)


Block = Paragraph | Note | Code | Picture | Table


@dataclass(frozen=True)
class Section:
    """A titled part of the report; `name` is its anchor."""

    name: str
    title: str
    blocks: Sequence[Block]


class Entry(NamedTuple):
    """One analysis on the index page; `link` is the relative path of its report."""

    name: str
    link: str
    findings: Sequence[str]
