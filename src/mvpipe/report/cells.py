"""A table as the page shows it: numbers rounded for reading, and cut to a size that fits."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from mvpipe.report.content import Cell, Table, is_gap

MOST_ROWS = 40
MOST_COLUMNS = 12
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class View:
    header: Sequence[str]
    numeric: Sequence[bool]
    rows: Sequence[Sequence[str]]
    cut: str  # what is shown, if not everything


def view(table: Table) -> View:
    header, rows = table.header[:MOST_COLUMNS], table.rows[:MOST_ROWS]
    columns = [[row[i] for row in rows] for i in range(len(header))]
    texts = [
        _column(cells, table.formats.get(name, ""))
        for name, cells in zip(header, columns, strict=True)
    ]
    sizes = [(len(rows), len(table.rows), "rows"), (len(header), len(table.header), "columns")]
    return View(
        header,
        [
            not all(isinstance(c, str) or c is None for c in cells) or not any(cells)
            for cells in columns
        ],
        list(zip(*texts, strict=True)),
        " and ".join(
            f"{shown} of {count:,} {what}" for shown, count, what in sizes if shown < count
        ),
    )


def _column(cells: Sequence[Cell], hint: str) -> list[str]:
    """Numbers of like size share their decimals, so that their points line up."""
    sizes = [abs(c) for c in cells if isinstance(c, float) and math.isfinite(c) and c]
    if not hint and sizes and 0.01 <= max(sizes) < 1e7 and max(sizes) < 300 * min(sizes):
        most = max(_decimals(max(sizes), 4), _decimals(min(sizes), 2))
        exact = (d for d in range(most) if all(round(size, d) == size for size in sizes))
        shared = f",.{next(exact, most)}f"
        return [show(cell, shared if isinstance(cell, float) else "") for cell in cells]
    return [show(cell, hint) for cell in cells]


def _decimals(size: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(size)))


def show(cell: Cell, hint: str = "") -> str:
    """One cell as text. The hints are those of `Table.formats`."""
    if isinstance(cell, str):
        return cell
    if cell is None or is_gap(cell):
        return "–"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if hint == "plain":
        return str(cell)
    text = _number(cell, hint).replace("inf", "∞")
    text = re.sub(r"e([+-]\d+)", lambda m: " × 10" + str(int(m[1])).translate(_RAISED), text)
    return text.replace("-", "−")


def _number(value: float, hint: str) -> str:
    if hint == "percent":
        # Enough decimals that a few errors never read as 0%, nor nearly all as 100%.
        gap = 100 * min(abs(value), abs(1 - value))
        return f"{value:z.{min(_decimals(gap, 2), 7) if 1e-9 < gap < 1 else 1}%}"
    if hint == "p":
        return "< 1e-300" if value < 1e-300 else f"{value:.3f}" if value >= 1e-3 else f"{value:.1e}"
    if hint:
        return format(value, hint)
    if isinstance(value, Integral):
        return f"{value:,}"
    if 1e-3 <= abs(value) < 1e9:
        return f"{value:,.{0 if value == int(value) else _decimals(abs(value), 4)}f}"
    return f"{value:.2e}" if value else "0"
