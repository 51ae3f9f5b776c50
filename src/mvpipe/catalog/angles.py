"""Where to cut the circle, so that a class that straddles 0 degrees is not torn in two."""

from collections.abc import Mapping, Sequence

import numpy as np

from mvpipe.catalog.features import Angle, Features
from mvpipe.catalog.names import resolve
from mvpipe.catalog.planning import Plan
from mvpipe.catalog.roles import Roles
from mvpipe.catalog.source import Caution
from mvpipe.catalog.survey import Survey
from mvpipe.errors import MvpipeError
from mvpipe.stats.rows import Floats, Ints

BINS = 360
WIDE = BINS // 8  # the least empty arc that is worth moving the cut to
COMPACT = BINS // 2  # a class is compact if it leaves this arc empty
CLUMPS = (0.95, COMPACT), (0.75, BINS // 3)  # such a share of rows within such an arc is a clump
FEW = 20  # fewer rows than this may clump by chance
REACH = 2  # the histogram covers this many turns on each side of zero

# The bins that hold rows, counted from zero and not wrapped, and how many rows each holds.
Histogram = tuple[Ints, Ints]


def cut_angles(
    plan: Plan,
    survey: Survey,
    features: Sequence[str],
    target: int,
    given: Mapping[str, float] | None,
) -> tuple[dict[str, Angle], list[str]]:
    """The cut of each angle, and notes on what moved and what is left split."""
    angles, notes = {}, []
    for name, period in _periods(plan, survey, features, given).items():
        *histograms, whole = _histograms(survey, name, period)
        cut = choose_cut(histograms[target], whole)
        angles[name] = Angle(period, cut * period / BINS)
        bins = whole[0]
        if _spans(bins[bins != bins[0] + BINS], cut):  # 360 for 0 is not worth a note
            patch = _widest_arc(_body(*whole))[0] >= COMPACT
            who = "The catalog" if patch else survey.classes[target]
            notes.append(
                f"{who} straddles or nears the end of the range of {name}, so {name} is taken "
                f"from {angles[name].cut:g} to {angles[name].cut + period:g}."
            )
        for label, histogram in zip(survey.classes, histograms, strict=True):
            body = _body(*histogram)
            width, own = _widest_arc(body)
            if width >= COMPACT and _spans((body - cut) % BINS + cut, own):
                notes.append(
                    Caution(
                        f"{label} is split between the two ends of the range of {name}, so its "
                        f"fit is poor. Make it the target, or turn {name} with derive."
                    )
                )
    return angles, notes


def choose_cut(of_target: Histogram, of_all: Histogram) -> float:
    """Where to cut, in bins.

    The cut moves if the catalog's own parts a patch of sky, or parts the target from itself or
    from its surroundings, where its halo lies. Otherwise no value moves, and the cut only serves
    to bring those of other catalogs, such as −10 for 350, into the same turn.
    """
    target, patch, every = _body(*of_target), _body(*of_all), of_all[0]
    width, middle = _widest_arc(patch)
    if width >= COMPACT and _away(target, middle).min() >= WIDE and _spans(patch, middle):
        return middle
    width, middle = _widest_arc(target)
    margin = min(BINS - width, width // 4)
    if width >= WIDE and _spans(every[_away(every, middle) >= width // 2 - margin], middle):
        return middle
    below = middle + BINS * ((target[0] - middle) // BINS)
    return float(min(max(below, every.max() + 1 - BINS), every.min()))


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


def _histograms(survey: Survey, name: str, period: float) -> list[Histogram]:
    """Of each class, and last of all rows."""
    counts = np.zeros((len(survey.classes) + 1, 2 * REACH * BINS + 1), dtype=np.int64)
    for table, classes in survey.read([name]):
        bins = np.floor(Features((name,)).values(table)[:, 0] * (BINS / period))
        known = ~np.isnan(bins)
        place = classes[known], bins[known].astype(np.intp) + REACH * BINS
        cells = np.ravel_multi_index(place, counts.shape, "wrap")  # class -1 is the last
        counts += np.bincount(cells, minlength=counts.size).reshape(counts.shape)
    counts[-1] = counts.sum(axis=0)  # where the unlabelled were
    return [(np.flatnonzero(row) - REACH * BINS, row[row > 0]) for row in counts]


def _body(bins: Ints, counts: Ints) -> Ints:
    """The bins that a cut must not part: all, unless strays dot the circle around a clump."""
    if _widest_arc(bins)[0] >= COMPACT or counts.sum() < FEW:
        return bins
    below = np.append(0, np.tile(np.bincount(bins % BINS, counts, BINS), 2).cumsum())
    for share, arc in CLUMPS:
        widths = below.searchsorted(below[:BINS] + share * counts.sum()) - np.arange(BINS)
        if widths.min() <= arc:
            return bins[(bins - widths.argmin()) % BINS < widths.min()]
    return bins


def _widest_arc(bins: Ints) -> tuple[int, float]:
    """The width of the widest empty arc, and its middle, placed so that values stay small."""
    around = np.unique(bins % BINS)
    widths = np.diff(around, append=around[0] + BINS) - 1
    widest = widths.argmax()
    middle = around[widest] + 1 + widths[widest] // 2
    return int(widths[widest]), float(middle - BINS * ((middle + 0.75 * BINS) // BINS))


def _away(bins: Ints, place: float) -> Floats:
    """How far each bin is from a place, the short way round."""
    return np.abs((bins - place + BINS // 2) % BINS - BINS // 2)


def _spans(bins: Ints, cut: float) -> bool:
    """Whether these bins lie in more than one of the turns that start at `cut`."""
    return bool(np.ptp((bins - cut) // BINS))
