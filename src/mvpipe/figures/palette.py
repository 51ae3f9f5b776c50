"""One colour and marker for each class, the same in every figure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

# Labels of rows that are not drawn as a class. _OTHERS gathers the classes left without a colour.
UNLABELLED, HALO, REST, _OTHERS = -1, -2, -3, -4

# From Okabe and Ito's and Paul Tol's schemes for colour-blind readers. The first is the target's.
COLOURS = (
    *("#D55E00", "#0072B2", "#009E73", "#E69F00", "#CC79A7"),
    *("#56B4E9", "#332288", "#882255", "#DDCC77", "#225522"),
)
MARKERS = "os^DvP<X>p"

# Classifiers and methods take other colours than classes do, and differ in dashes too.
_SERIES = ("#111111", "#AA3377", "#44AA99", "#997700", "#6677CC", "#EE8866", "#888888")
_DASHES = ("-", "-", "--", "-.", ":", "--", "-.")


@dataclass(frozen=True)
class Style:
    """How one group is drawn, and its name in a legend."""

    name: str
    colour: str
    marker: str = "o"
    dashes: str = "-"
    hollow: bool = False
    faint: bool = False


def series_style(name: str, position: int) -> Style:
    """The style of the classifier or method at this position in a list."""
    turn = position % len(_SERIES)
    return Style(name, _SERIES[turn], MARKERS[position % len(MARKERS)], _DASHES[turn])


class Palette:
    """The styles of an analysis, looked up by class index or by HALO, UNLABELLED or REST.

    No reader tells more than ten colours apart, so the target and the nine largest other classes
    get one each and the remainder share a grey.
    """

    def __init__(
        self, names: Sequence[str], sizes: Sequence[float] | np.ndarray, target: int | None = None
    ) -> None:
        self.names = tuple(names)
        self.sizes = tuple(float(size) for size in sizes)
        self.target = target
        self.ranked = sorted(range(len(names)), key=lambda k: (k != target, -self.sizes[k]))
        self.coloured = self.ranked[: len(COLOURS)]
        grey = len(names) - len(self.coloured)
        others = f"{grey} other classes" if grey > 1 else self.names[self.ranked[-1]]
        self._styles = {
            UNLABELLED: Style("unlabelled", "#BBBBBB", faint=True),
            REST: Style("rest", "#999999", faint=True),
            _OTHERS: Style(others, "#888888", faint=True),
            HALO: Style("halo", "#000000", "D", "--", hollow=True),
        } | {k: Style(names[k], COLOURS[i], MARKERS[i]) for i, k in enumerate(self.coloured)}

    def __getitem__(self, label: int) -> Style:
        return self._styles.get(label, self._styles[_OTHERS])

    def layers(self, label: np.ndarray) -> list[tuple[Style, np.ndarray]]:
        """Each style in use with the mask of its rows, bottom first: rare classes come on top."""
        label = np.where((label < 0) | np.isin(label, self.coloured), label, _OTHERS)
        classes = sorted(self.coloured, key=lambda k: (-self.sizes[k], k == self.target))
        masks = [(self[k], label == k) for k in (UNLABELLED, REST, _OTHERS, *classes, HALO)]
        return [(style, mask) for style, mask in masks if mask.any()]

    def legend(self, styles: Iterable[Style]) -> list[Style]:
        """These styles once each, in the order of the class names."""
        used = set(styles)
        order = (*sorted(self.coloured), HALO, _OTHERS, REST, UNLABELLED)
        return [self[k] for k in order if self[k] in used]

    def choose(self, most: int, among: Iterable[int] | None = None) -> tuple[list[int], str]:
        """At most `most` classes, the target and the largest, and a note if any is left out."""
        allowed = set(self.ranked if among is None else among)
        chosen = sorted([k for k in self.ranked if k in allowed][:most])
        which = "the target and the largest" if self.target in chosen else "the largest"
        note = f"Of {len(allowed)} classes, {most} are shown: {which}."
        return chosen, note if len(allowed) > most else ""
