"""The row of totals or means with which a spreadsheet often ends."""

import math

import polars as pl

from mvpipe.catalog.source import Caution

NOTE = Caution("The table ends with a summary of its rows, which was skipped.")
_HEADING = r"(?i)^\s*(?:(?:grand )?totals?|sum|count|mean|average)\s*:?\s*$"


def ends_with_totals(cells: pl.DataFrame) -> bool:
    """Whether the last row is headed like one and adds up: "total" could also be a class."""
    filled = [column for column in cells if len(column) > 2 and (column[-1] or "").strip()]
    if not filled or filled[0].str.contains(_HEADING).arg_true().to_list() != [len(cells) - 1]:
        return False
    is_mean = filled[0][-1].strip(" :").lower() in ("mean", "average")
    return all(_sums_up(column, is_mean) for column in filled[1:])


def _sums_up(cells: pl.Series, is_mean: bool) -> bool:
    numbers = cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    last, above = numbers[-1], numbers[:-1]
    total = float(above.sum())
    if last is None:
        return False
    if is_mean:
        return math.isclose(last, total / max(1, above.count()), rel_tol=0.02)
    return last == len(above) or math.isclose(last, total, rel_tol=0.02)
