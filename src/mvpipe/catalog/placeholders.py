"""Numbers that stand for a gap, such as -9999 and 99.999, found before they spoil a fit."""

import math

import numpy as np
import polars as pl

from mvpipe.catalog.expressions import raw_columns
from mvpipe.catalog.features import Features
from mvpipe.catalog.names import find
from mvpipe.catalog.parts import lacking
from mvpipe.catalog.planning import Plan
from mvpipe.catalog.survey import Survey
from mvpipe.errors import MvpipeError, listing
from mvpipe.stats.rows import Flags, Floats

_NINES = [10.0**a - 10.0**-b for a in range(1, 10) for b in range(7) if a + b > 1]
_HUGE = [1e20, 1e30, 1e38, 9.96921e36, float(np.finfo(np.float32).max), 2.0**31, 2.0**63]
_EITHER_SIGN = [*_NINES, *_HUGE, 32767]
_NEGATIVE = [100, 1000, 10_000, 100_000, 1e6, 1e9, 1e10, 32768]
# In single precision, so that a value is recognised whichever precision it has been through.
SUSPECTS = np.array([*_EITHER_SIGN, *(-v for v in _EITHER_SIGN + _NEGATIVE)], dtype=np.float32)
SPIKE_ROWS, SPIKE_SPREADS = 3, 8


def check_placeholders(plan: Plan, survey: Survey, features: Features) -> None:
    """Stop at a suspect value far outside the rest of a feature, or of a column behind one."""
    extremes = survey.total.extremes
    for used in filter(None, [*features.columns, plan.weight]):
        behind = (find(name, extremes, "derive") for name in raw_columns([used], plan.derive))
        for name in dict.fromkeys([*behind, used]):
            if name in extremes and name not in plan.ranged and _suspect(extremes[name]).any():
                _check(plan, survey, name, used)


def stray_placeholder(cells: pl.Series, low: float, high: float) -> str | None:
    """A suspect value far outside both the other cells and the range that they had before."""
    if not cells.dtype.is_numeric() or cells.null_count() == len(cells):
        return None
    ends = np.array([cells.min(), cells.max()], float)
    if not (suspects := ends[_suspect(ends)]).size:
        return None
    values = cells.cast(pl.Float64).to_numpy()
    rest = values[~_suspect(values) & np.isfinite(values)]
    low, high = rest.min(initial=low), rest.max(initial=high)
    far = (value for value in suspects if max(low - value, value - high) > high - low)
    return next((f"{value:.{7 if cells.dtype == pl.Float32 else 15}g}" for value in far), None)


def _suspect(values: Floats | tuple[float, float]) -> Flags:
    with np.errstate(over="ignore"):
        return np.isin(np.asarray(values).astype(np.float32), SUSPECTS)


def _check(plan: Plan, survey: Survey, name: str, used: str) -> None:
    suspects: dict[float, int] = {}
    low, high, origin, sums = math.inf, -math.inf, None, np.zeros(3)
    for table in survey.tables(list({name, used})):
        # Rows where the derived column is a gap are those that its expression already deals with.
        values = Features((name,)).values(table)[~lacking(table, [name, used]), 0]
        odd = _suspect(values)
        for value, count in zip(*np.unique(values[odd], return_counts=True), strict=True):
            suspects[value] = suspects.get(value, 0) + count
        if len(rest := values[~odd]):
            low, high = min(low, rest.min()), max(high, rest.max())
            origin = rest[0] if origin is None else origin
            sums += len(rest), (rest - origin).sum(), np.square(rest - origin).sum()
    if not high > low:
        return
    spread = math.sqrt(max(0, sums[2] / sums[0] - (sums[1] / sums[0]) ** 2))

    def is_far(value: float, count: int) -> bool:
        gap = max(low - value, value - high)
        return gap > high - low or (count >= SPIKE_ROWS and gap > SPIKE_SPREADS * spread)

    if far := {value: count for value, count in sorted(suspects.items()) if is_far(value, count)}:
        single = any(float(np.float32(value)) == value != round(value) for value in far)
        shown = listing(f"{value:.{7 if single else 15}g}" for value in far)
        raise MvpipeError(
            f"{plan.name}, column {name}: {shown}, in {sum(far.values()):,} of the rows, looks "
            f"like a placeholder, as the other values run from {low:g} to {high:g}.\n"
            f"If it stands for a gap, set read.missing: [{shown}]. "
            f"If it is real, give {name} limits that include it under ranges."
        )
