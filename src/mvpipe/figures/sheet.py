"""A figure as a grid of panels, laid out in one pass and rendered reproducibly.

Panels have a fixed size in inches and the figure grows to hold their lettering. So one
measurement is exact, where a layout engine must shrink the panels and measure again.
"""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from PIL import Image

from mvpipe.figures.lettering import DPI, FONT, SIZE, SMALL, families, fit, lacking, width
from mvpipe.figures.palette import Style

PAGE = 7.0  # inches: the text width of a journal page
INK = "#222222"
GUIDE = "#DDDDDD"
_GAP = 0.05

_RC: dict[Any, Any] = {
    "font.family": FONT,
    "font.size": SIZE,
    "text.parse_math": False,
    "text.color": INK,
    "axes.titlesize": SIZE + 0.5,
    "axes.titley": 1.0,  # a fixed height saves measuring the axes at each draw
    "axes.titlepad": 5,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#555555",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.2,
    "lines.solid_capstyle": "butt",
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.5,
    "savefig.dpi": 300,  # of the dense layers in PDF and SVG
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "mvpipe",
} | {
    f"{axis}tick.{key}": value
    for axis in "xy"
    for key, value in {
        "labelsize": SMALL,
        "color": "#555555",
        "labelcolor": INK,
        "major.size": 2.5,
        "major.width": 0.6,
        "major.pad": 2.5,
    }.items()
}


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings over matplotlib's own, whatever matplotlibrc says. Global: one thread only."""
    with matplotlib.style.context(["default", _RC]):
        yield


@dataclass(frozen=True)
class Plot:
    """A figure, and sentences for its caption on what it leaves out ("" if nothing)."""

    figure: Figure
    note: str


class Sheet:
    """Equal panels in rows, under one legend."""

    def __init__(self, columns: int, size: tuple[float, float]) -> None:
        self.figure = Figure(figsize=size, dpi=DPI)
        self.canvas = FigureCanvasAgg(self.figure)
        self.columns = columns
        self.size = size
        self.cells: list[tuple[int, int]] = []
        self.panels: list[Axes] = []

    @classmethod
    def holding(cls, count: int, *, across: int = 3, aspect: float = 0.8) -> "Sheet":
        """A sheet about a page wide whose `count` panels fill their rows as evenly as they can."""
        rows = -(-max(count, 1) // across)
        columns = 2 if count == 4 else -(-max(count, 1) // rows)
        side = min(PAGE / columns - 0.65, 4.4)
        return cls(columns, (side, side * aspect))

    def panel(self, title: str = "", cell: tuple[int, int] | None = None) -> Axes:
        """A new panel in the next cell, or at (row, column)."""
        self.cells.append(cell or divmod(len(self.panels), self.columns))
        self.panels.append(ax := self.figure.add_axes((0, 0, 1, 1)))
        ax.set_autoscale_on(False)
        ax.set_title(fit(title, self.size[0], 2, SIZE + 0.5))
        return ax

    def finish(self, legend: Sequence[Line2D] = (), notes: Iterable[str] = ()) -> Plot:
        """Space the panels by their lettering, and add the legend above them."""
        if not self.panels:
            ax = self.panel()
            ax.set_axis_off()
            ax.text(0.5, 0.5, "Nothing to show", ha="center")
        for text in self.figure.findobj(Text):
            text.set_fontfamily(families(text.get_text()))
        renderer = self.canvas.get_renderer()
        row, column = np.transpose(self.cells)
        boxes = [ax.get_tightbbox(renderer, bbox_extra_artists=ax.child_axes) for ax in self.panels]
        x0, y0, x1, y1 = np.transpose([box.extents for box in boxes if box]) / DPI
        w, h = self.size
        lefts, across = _space(column, -x0, x1 - w, w)
        tops, down = _space(row, y1 - h, -y0, h)
        key_width, key_height = self._add_legend(legend, max(across, 4.5))
        full_width, full_height = max(across, key_width), down + key_height
        self.figure.set_size_inches(np.ceil(np.array([full_width, full_height]) * DPI) / DPI)
        for ax, left, top in zip(self.panels, lefts[column], tops[row], strict=True):
            corner = (left + (full_width - across) / 2, down - top - h)
            ax.set_position(
                tuple(np.divide((*corner, w, h), (*self.figure.get_size_inches(),) * 2))
            )
        if absent := lacking("".join(text.get_text() for text in self.figure.findobj(Text))):
            notes = [*notes, f"Boxes stand for letters that no installed font has: {absent[:20]}."]
        return Plot(self.figure, " ".join(dict.fromkeys(note for note in notes if note)))

    def _add_legend(self, keys: Sequence[Line2D], inches: float) -> tuple[float, float]:
        if not keys:
            return 0, 0
        labels = [fit(str(key.get_label()), 2.6, 2) for key in keys]
        widths = [width(label) + 0.46 for label in labels]
        across = len(keys) if sum(widths) <= inches else max(1, int(inches / max(widths)))
        rows = -(-len(keys) // across)
        legend = self.figure.legend(keys, labels, loc="upper center", ncols=-(-len(keys) // rows))
        for text in legend.get_texts():
            text.set_fontfamily(families(text.get_text()))
        box = legend.get_window_extent(self.canvas.get_renderer())
        return box.width / DPI + 2 * _GAP, box.height / DPI


def _space(
    line: np.ndarray, before: np.ndarray, after: np.ndarray, size: float
) -> tuple[np.ndarray, float]:
    """Where the panels of each row or column start, and the total length, given overhangs."""
    margins = np.zeros((line.max() + 1, 2))
    np.maximum.at(margins, line, np.column_stack([before, after]))
    ends = np.cumsum(margins.sum(axis=1) + size + 2 * _GAP)
    return ends - _GAP - margins[:, 1] - size, ends[-1]


def marks(style: Style, size: float = 5, **more: Any) -> dict[str, Any]:
    """Line2D settings that draw a style's marker alone."""
    return {
        "linestyle": "none",
        "marker": style.marker,
        "markersize": size * (0.85 if style.marker in "sD" else 1),
        "color": style.colour,
        "markerfacecolor": "none" if style.hollow else style.colour,
        "markeredgewidth": 0.6 if style.hollow else 0,
    } | more


def marker_key(style: Style, **more: Any) -> Line2D:
    return Line2D([], [], label=style.name, **marks(style, **more))


def line_key(style: Style, **more: Any) -> Line2D:
    look: dict[str, Any] = {"color": style.colour, "linestyle": style.dashes}
    return Line2D([], [], label=style.name, **look, **more)


def first(count: int, most: int, what: str = "features") -> tuple[int, str]:
    """How many of `count` things fit, and a note if that is not all."""
    return min(count, most), f"The first {most} of {count} {what} are shown." * (count > most)


@house_style()
def render(figure: Figure, format: str = "png") -> bytes:
    """The figure as a png, pdf or svg file, with no date or random id in it."""
    file = io.BytesIO()
    if format == "png":
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        image.save(file, "png", compress_level=3, dpi=(DPI, DPI))
    else:
        date = {"pdf": "CreationDate", "svg": "Date"}[format]
        figure.savefig(file, format=format, metadata={date: None, "Creator": "mvpipe"})
    return file.getvalue()
