"""Where to cut the circle, so that a class that straddles 0 degrees is not torn in two."""

from collections.abc import Mapping, Sequence

import numpy as np

from mvpipe.catalog.features import Angle, Features
from mvpipe.catalog.names import resolve
from mvpipe.catalog.planning import Plan
from mvpipe.catalog.roles import Roles
from mvpipe.catalog.survey import Survey
from mvpipe.errors import MvpipeError
from mvpipe.stats.rows import Ints

BINS = 360
WIDE = BINS // 8  # the least empty arc that is worth moving the cut to
COMPACT = BINS // 2  # a class is compact if it leaves this arc empty
REACH = 2  # the histogram covers this many turns on each side of zero


def cut_angles(
    plan: Plan,
    survey: Survey,
    features: Sequence[str],
    target: int,
    given: Mapping[str, float] | None,
) -> tuple[dict[str, Angle], list[str]]:
    """The angles whose cut must move, and notes on what moved and what is left split."""
    angles, notes = {}, []
    for name, period in _periods(plan, survey, features, given).items():
        occupied = _occupied(survey, name, period)
        width, cut = widest_arc(occupied[target])
        moved = width >= WIDE and spans(occupied[target], cut)
        if moved:
            angles[name] = Angle(period, cut * period / BINS)
            notes.append(
                f"{survey.classes[target]} straddles the end of the range of {name}, so {name} is "
                f"taken from {angles[name].cut:g} to {angles[name].cut + period:g}."
            )
        for label, bins in zip(survey.classes, occupied, strict=True):
            width, own = widest_arc(bins)
            placed = (bins - cut) % BINS + cut if moved else bins
            if width >= COMPACT and spans(placed, own):
                notes.append(
                    f"{label} is split between the two ends of the range of {name}, so its fit "
                    "is poor. Make it the target to keep it whole."
                )
    return angles, notes


def _periods(
    plan: Plan, survey: Survey, features: Sequence[str], given: Mapping[str, float] | None
) -> dict[str, float]:
    extremes, roles = survey.total.extremes, Roles(plan.columns)
    if given is None:
        turns = {name: roles.turn(name) for name in features if roles.is_longitude(name)}
        return {
            name: turn
            for name, turn in turns.items()
            if name in extremes and -turn / 2 <= extremes[name][0] and extremes[name][1] <= turn
        }
    periods = {resolve(name, features, "angles, among the features"): given[name] for name in given}
    for name, period in periods.items():
        low, high = extremes.get(name, (0, 0))
        if max(-low, high) >= REACH * period:
            raise MvpipeError(
                f"angles: {name} runs from {low:g} to {high:g}, which does not fit a period of "
                f"{period:g}. Give the period in the column's unit."
            )
    return periods


def _occupied(survey: Survey, name: str, period: float) -> list[Ints]:
    """For each class, the bins that hold any of its rows, counted from zero and not wrapped."""
    seen = np.zeros((len(survey.classes) + 1, 2 * REACH * BINS + 1), dtype=bool)
    for table, classes in survey.read([name]):
        bins = np.floor(Features((name,)).values(table)[:, 0] * (BINS / period))
        known = ~np.isnan(bins)
        seen[classes[known], bins[known].astype(np.intp) + REACH * BINS] = True
    return [np.flatnonzero(row) - REACH * BINS for row in seen[:-1]]


def widest_arc(bins: Ints) -> tuple[int, float]:
    """The width of the widest empty arc, and its middle, placed so that values stay small."""
    around = np.unique(bins % BINS)
    widths = np.diff(around, append=around[0] + BINS) - 1
    widest = widths.argmax()
    middle = around[widest] + 1 + widths[widest] // 2
    return int(widths[widest]), float(middle - BINS * ((middle + 0.75 * BINS) // BINS))


def spans(bins: Ints, cut: float) -> bool:
    """Whether these bins lie in more than one of the turns that start at `cut`."""
    return bool(np.ptp((bins - cut) // BINS))
