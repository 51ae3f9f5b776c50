"""Rows as points: single panels, panels side by side, and the matrix of all pairs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from mvpipe.figures.lettering import SMALL, fit, width
from mvpipe.figures.palette import Palette, Style
from mvpipe.figures.scales import LINE, Span, beyond, bulk, inches, named, numeric
from mvpipe.figures.sheet import INK, PAGE, Plot, Sheet, first, house_style, marker_key, marks

Outlines = Mapping[int, Sequence[np.ndarray]]

_MOST_ARROWS = 10
_GRID = 240
_DASHES = ("-", "--", ":")


@dataclass(frozen=True)
class Panel:
    """Points in d = 2 dimensions, or in d = 1, where each class gets a strip of its own."""

    x: np.ndarray  # (n, d); rows with a NaN are left out
    label: np.ndarray  # (n,) class indices, or HALO, UNLABELLED, REST
    axes: Sequence[str]  # d labels, with units
    title: str = ""
    outlines: Outlines = field(default_factory=dict)  # class -> (m, 2) lines: solid, dashed, dotted
    centres: np.ndarray | None = None  # (K, d); NaN for a class without one
    regions: Callable[[np.ndarray], np.ndarray] | None = None  # (m, d) points -> (m,) classes
    arrows: np.ndarray | None = None  # (p, 2), scaled together to fill the panel
    arrow_names: Sequence[str] = ()


@house_style()
def scatter_panels(panels: Sequence[Panel], palette: Palette, *, most: int = 12) -> Plot:
    """Panels side by side, under one legend."""
    count, note = first(len(panels), most, "panels")
    panels = panels[:count]
    layers = [palette.layers(panel.label) for panel in panels]
    flat = all(panel.x.shape[1] == 1 for panel in panels)
    sheet = Sheet.holding(count, across=2 if flat else 3, aspect=0.85)
    if flat:
        strips = max(map(len, layers), default=0)
        sheet = Sheet(sheet.columns, (sheet.size[0] - 0.2, min(0.3 + 0.4 * strips, 3.5)))
    notes, hidden = [note], [0.0]
    for panel, groups in zip(panels, layers, strict=True):
        ax = sheet.panel(panel.title)
        limits = [bulk(column[rows] for _, rows in groups) for column in panel.x.T]
        if panel.arrows is not None and len(limits) == 2:
            limits = [(min(low, -high / 4), max(high, -low / 4)) for low, high in limits]
            notes.append(_arrows(ax, panel.arrows, panel.arrow_names, limits))
        hidden.append(_draw(ax, panel, palette, limits))
    styles = palette.legend(style for groups in layers for style, _ in groups)
    keys = [] if flat else [marker_key(style) for style in styles]
    return sheet.finish(keys, [*notes, beyond(max(hidden))])


@house_style()
def scatter_matrix(
    x: np.ndarray,
    label: np.ndarray,
    names: Sequence[str],
    palette: Palette,
    *,
    outlines: Callable[[int, int], Outlines] = lambda across, up: {},
    most: int = 5,
) -> Plot:
    """Every pair among the first `most` columns of x (n, p); for p = 1, strips.

    `outlines(i, j)` gives each class's lines for the panel with column i across and j up.
    """
    count, note = first(len(names), most)
    if count <= 2:
        lines = outlines(0, 1) if count == 2 else {}
        plot = scatter_panels([Panel(x[:, :count], label, names[:count], outlines=lines)], palette)
        return Plot(plot.figure, f"{note} {plot.note}".strip())
    groups = palette.layers(label)
    limits = [bulk(x[rows, i] for _, rows in groups) for i in range(count)]
    side = min((PAGE - 0.6) / (count - 1) - 0.15, 2.5)
    sheet = Sheet(count - 1, (side, side * 0.9))
    hidden = []
    for j in range(1, count):
        for i in range(j):
            panel = Panel(x[:, [i, j]], label, (names[i], names[j]), outlines=outlines(i, j))
            ax = sheet.panel(cell=(j - 1, i))
            lettered = (j == count - 1, i == 0)
            hidden.append(_draw(ax, panel, palette, [limits[i], limits[j]], lettered))
    sheet.figure.align_ylabels()
    keys = [marker_key(style) for style in palette.legend(style for style, _ in groups)]
    return sheet.finish(keys, [note, beyond(max(hidden))])


def _draw(
    ax: Axes,
    panel: Panel,
    palette: Palette,
    limits: Sequence[Span],
    lettered: tuple[bool, bool] = (True, True),
) -> float:
    """Fill a panel, and return the share of its points that fall outside it."""
    groups = palette.layers(panel.label)
    strips = palette.legend(style for style, _ in groups)
    numeric(ax, "x", limits[0], panel.axes[0], lettered=lettered[0])
    if flat := len(limits) == 1:
        named(ax, "y", [style.name for style in strips])
    else:
        numeric(ax, "y", limits[1], panel.axes[1], lettered=lettered[1])
    if panel.regions:
        _regions(ax, panel.regions, palette, limits)
    complete = np.isfinite(panel.x).all(axis=1)
    low, high = np.transpose(limits)
    inside = ((panel.x >= low) & (panel.x <= high)).all(axis=1)
    for style, rows in groups:
        points = panel.x[rows & inside]
        if flat:  # random, as any regular jitter draws a pattern on sorted rows
            jitter = np.random.default_rng(0).uniform(-0.5, 0.5, len(points))
            points = np.column_stack([points, strips.index(style) + 0.7 * jitter])
        _points(ax, points, style)
    for k in reversed(palette.coloured):
        style = palette[k]
        for turn, line in enumerate(() if flat else panel.outlines.get(k, ())):
            shade = tuple(0.55 * np.array(to_rgb(style.colour)))
            ax.plot(*line.T, color=shade, linestyle=_DASHES[turn % 3], linewidth=0.9, zorder=3)
        if panel.centres is not None and style in strips:
            centre = [*panel.centres[k], strips.index(style)][:2]
            ax.plot(*centre, **marks(style, 8, markeredgecolor=INK, markeredgewidth=1, zorder=4))
    return float((complete & ~inside).sum() / max(complete.sum(), 1))


def _points(ax: Axes, points: np.ndarray, style: Style) -> None:
    """The denser a group, the smaller and more transparent its points."""
    density = max(len(points), 1) / (inches(ax, "x") * inches(ax, "y"))
    size = np.clip(6.5 * density**-0.2, 1.5, 4.5)
    alpha = np.clip(2.2 * density**-0.27, 0.25, 0.9)
    if style.faint:
        size, alpha = min(size, 3), min(alpha, 0.6)
    ax.plot(*points.T, **marks(style, size, alpha=alpha, rasterized=len(points) > 500))


def _regions(
    ax: Axes, decide: Callable[[np.ndarray], np.ndarray], palette: Palette, limits: Sequence[Span]
) -> None:
    """Tint the panel with the colour of the class that each place is assigned to."""
    middles = (np.arange(_GRID) + 0.5) / _GRID
    grid = np.meshgrid(*(low + (high - low) * middles for low, high in limits))
    points = np.column_stack([axis.ravel() for axis in grid])
    # In strips, since a place in the plane may stand for a row of a thousand features.
    winner = np.concatenate([*map(decide, np.array_split(points, 16))]).reshape(-1, _GRID)
    present, index = np.unique(winner, return_inverse=True)
    tints = np.array([to_rgb(palette[k].colour) for k in present]) * 0.13 + 0.87
    image = tints[index.reshape(winner.shape)]
    border = np.zeros((*winner.shape, 4))  # a layer of its own, as points may cover a small region
    for axis in (0, 1):
        border[np.diff(winner, axis=axis, prepend=winner.take([0], axis)) != 0, 3] = 0.6
    for order, layer in ((0, image), (2.5, border)):
        ax.imshow(
            (layer * 255).astype(np.uint8),
            extent=(*ax.get_xlim(), *ax.get_ylim()),
            origin="lower",
            aspect="auto",
            interpolation="bilinear",
            zorder=order,
        )


def _arrows(ax: Axes, arrows: np.ndarray, names: Sequence[str], limits: Sequence[Span]) -> str:
    """Draw the longest arrows from the origin, each name at the free spot nearest to its tip."""
    longest = np.argsort(-np.hypot(*arrows.T), kind="stable")[:_MOST_ARROWS]
    low, high = np.transpose(limits)
    size = np.array([inches(ax, "x"), inches(ax, "y")])
    reach = (arrows[longest] / np.where(arrows[longest] < 0, low, high)).max()
    spots = np.stack(np.meshgrid(*(np.arange(0, side, 0.04) for side in size)), -1).reshape(-1, 2)
    origin = -low / (high - low) * size
    taken: list[tuple[np.ndarray, np.ndarray]] = []
    for i in longest:
        tip = 0.65 * arrows[i] / (reach or 1)
        head = {"arrowstyle": "-|>", "color": INK, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", tuple(tip), (0, 0), arrowprops=head | {"mutation_scale": 7}, zorder=5)
        name = fit(names[i], min(1.2, size[0] / 2.5), size=SMALL)
        half = np.array([width(name, SMALL) + 0.06, LINE]) / 2
        end = (tip - low) / (high - low) * size
        wish = end + (half + 0.02) * (end - origin) / (np.abs(end - origin).max() or 1)
        free = ((spots >= half) & (spots <= size - half)).all(axis=1)
        for middle, other in taken:
            free &= (np.abs(spots - middle) >= half + other).any(axis=1)
        spot = spots[np.where(free, np.hypot(*(spots - wish).T), np.inf).argmin()]
        taken.append((spot, half))
        x, y = low + spot / size * (high - low)
        if np.hypot(*(spot - wish)) > 0.08:
            ax.plot([tip[0], x], [tip[1], y], color=INK, linewidth=0.4, linestyle=":", zorder=5)
        backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.8}
        ax.text(x, y, name, size=SMALL, ha="center", va="center", bbox=backing, zorder=6)
    cut = len(arrows) > _MOST_ARROWS
    return f"The {_MOST_ARROWS} longest of {len(arrows)} arrows are shown." * cut
