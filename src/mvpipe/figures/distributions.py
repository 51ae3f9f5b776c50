"""How values are spread within classes: histograms, profiles of rows, Q-Q plots and scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Polygon

from mvpipe.figures.palette import REST, Palette, Style
from mvpipe.figures.scales import LEVELS, beyond, bulk, fences, named, numeric, span, title
from mvpipe.figures.sheet import (
    GUIDE,
    INK,
    Plot,
    Sheet,
    first,
    house_style,
    line_key,
    marker_key,
    marks,
)

_MOST_LINES = 300
_SHARE = "Share of class"


@house_style()
def histograms(
    edges: np.ndarray,
    heights: np.ndarray,
    names: Sequence[str],
    palette: Palette,
    *,
    most: int = 12,
) -> Plot:
    """A panel for each of the first `most` features, with each class scaled to a sum of one.

    edges (p, B + 1) are evenly spaced; heights (K, p, B) are counts, weights or shares.
    """
    count, note = first(len(names), most)
    sheet = Sheet.holding(count, aspect=0.62)
    groups = palette.layers(np.arange(len(heights)))
    hidden = [0.0]
    for i in range(count):
        ax = sheet.panel()
        shares = _shares(np.array([np.nansum(heights[rows, i], axis=0) for _, rows in groups]))
        for (style, _), share in zip(groups, shares, strict=True):
            _steps(ax, edges[i], share, style, fill=0.2 if len(groups) <= 4 else 0)
        masses = _shares(np.abs(shares[shares.any(axis=1)]))
        low, high = _body(edges[i], masses)
        outside = (edges[i, 1:] <= low) | (edges[i, :-1] >= high)
        hidden.extend(masses[:, outside].sum(axis=1))
        numeric(ax, "x", span([low, high], 0.01), names[i])
        _heights(ax, shares, _SHARE if i % sheet.columns == 0 else "")
    keys = [line_key(style) for style in palette.legend(style for style, _ in groups)]
    return sheet.finish(keys, [note, beyond(max(hidden), "rows of a class")])


def _totals(heights: np.ndarray) -> np.ndarray:
    """What to divide each histogram by. Negative weights must not turn it upside down."""
    total = heights.sum(axis=-1, keepdims=True)
    total = np.where(total > 0, total, np.abs(heights).sum(axis=-1, keepdims=True))
    return np.where(total > 0, total, 1)


def _shares(heights: np.ndarray) -> np.ndarray:
    return heights / _totals(heights)


def _body(edges: np.ndarray, masses: np.ndarray) -> tuple[float, float]:
    """The range of the bins that hold the body of every class."""
    if not len(masses):
        return edges[0], edges[-1]
    levels = np.clip(LEVELS, 1e-12, 1 - 1e-12)
    bins = np.array([np.searchsorted(np.cumsum(mass), levels) for mass in masses])
    low, high = fences(np.minimum(bins, len(edges) - 2) + (levels > 0.5))
    return edges[int(low)], edges[int(high)]


def _steps(ax: Axes, edges: np.ndarray, heights: np.ndarray, style: Style, fill: float) -> None:
    corners = np.column_stack([np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1)])
    ax.add_artist(Polygon(corners, facecolor=style.colour, alpha=fill, linewidth=0))
    ax.plot(*corners.T, color=style.colour, linewidth=0.9, solid_joinstyle="miter")


def _heights(ax: Axes, values: np.ndarray, label: str) -> None:
    low, high = span(np.append(values, 0))
    numeric(ax, "y", (low if values.min() < 0 else 0, high), label, percent=True)


@house_style()
def andrews_curves(t: np.ndarray, curves: np.ndarray, label: np.ndarray, palette: Palette) -> Plot:
    """Curves (n, T) over t (T,) from −π to π, for evenly spaced rows of each class."""
    sheet = Sheet(1, (6.3, 3.0))
    ax = sheet.panel()
    ax.set_xticks(np.pi * np.linspace(-1, 1, 5), ["−π", "−π/2", "0", "π/2", "π"])
    ax.set_xlim(-np.pi, np.pi)
    title(ax, "x", "t (rad)")
    return _profiles(sheet, t, curves, label, palette, "f(t) of standardised features")


@house_style()
def parallel_coordinates(
    z: np.ndarray, label: np.ndarray, names: Sequence[str], palette: Palette, *, most: int = 25
) -> Plot:
    """Standardised rows z (n, p) as lines across the first `most` features."""
    count, note = first(len(names), most)
    sheet = Sheet(1, (min(6.3, 1.5 + 1.2 * count), 3.0))
    ax = sheet.panel()
    named(ax, "x", names[:count])
    ax.vlines(range(count), 0, 1, transform=ax.get_xaxis_transform(), color=GUIDE, lw=0.8, zorder=0)
    at, z = np.arange(count), z[:, :count]
    if count == 1:  # a line needs two ends
        at, z = np.array([-0.3, 0.3]), z[:, [0, 0]]
    return _profiles(sheet, at, z, label, palette, "Standardised value (σ)", note)


def _profiles(
    sheet: Sheet,
    at: np.ndarray,
    values: np.ndarray,
    label: np.ndarray,
    palette: Palette,
    ylabel: str,
    note: str = "",
) -> Plot:
    [ax] = sheet.panels
    groups = palette.layers(label)
    each = min(80, _MOST_LINES // max(len(groups), 1))
    drawn = []
    for style, mask in groups:
        rows = np.flatnonzero(mask)
        drawn.append(
            lines := values[rows[np.linspace(0, len(rows) - 1, min(each, len(rows)), dtype=int)]]
        )
        paths = np.stack(np.broadcast_arrays(at, lines), axis=-1)
        alpha = float(np.clip(3 / np.sqrt(len(lines)), 0.3, 0.9))
        ax.add_collection(
            LineCollection(list(paths), color=style.colour, alpha=alpha, lw=0.6), False
        )
    low, high = bulk(column for lines in drawn for column in lines.T[:: 1 + len(at) // 26])
    numeric(ax, "y", (low, high), ylabel)
    leaving = [((lines < low) | (lines > high)).any(axis=1).sum() for lines in drawn]
    notes = [
        note,
        f"Up to {each} rows of each class are drawn." * (sum(map(len, drawn)) < len(label)),
        f"Lines that run beyond the axes: {sum(leaving)}." * any(leaving),
    ]
    return sheet.finish([line_key(s) for s in palette.legend(s for s, _ in groups)], notes)


@house_style()
def qq_plots(
    quantiles: Mapping[int, tuple[np.ndarray, np.ndarray]],
    palette: Palette,
    *,
    xlabel: str = "χ² quantile",
    ylabel: str = "Squared distance",
    most: int = 9,
) -> Plot:
    """A panel for each class -> (expected, observed), with the line on which normal rows fall."""
    classes, note = palette.choose(most, quantiles)
    sheet = Sheet.holding(len(classes))
    hidden = [0.0]
    for i, k in enumerate(classes):
        expected, observed = quantiles[k]
        ax = sheet.panel(palette.names[k])
        right = span(np.append(expected, 0))[1]
        top = max(right, min(span(observed)[1], 4 * right))
        ax.plot([0, right], [0, right], color=INK, linewidth=0.7, linestyle="--")
        size = 3.5 if len(expected) < 300 else 2.5
        ax.plot(expected, observed, **marks(palette[k], size, rasterized=len(expected) > 500))
        numeric(ax, "x", (0, right), xlabel)
        numeric(ax, "y", (0, top), ylabel if i % sheet.columns == 0 else "")
        hidden.append((observed > top).sum() / max(len(observed), 1))
    return sheet.finish(notes=[note, beyond(max(hidden))])


@dataclass(frozen=True)
class Scores:
    """One classifier's score histograms. Row 0 of each (2, B) array is the target, 1 the rest."""

    title: str
    edges: np.ndarray  # (B + 1,) evenly spaced
    training: np.ndarray  # sums of weights
    held_out: np.ndarray
    errors: np.ndarray  # of held_out, on its scale: the root of the sum of squared weights
    label: str = "Score"


@house_style()
def score_distributions(panels: Sequence[Scores], palette: Palette) -> Plot:
    """Training scores filled and held-out scores as points, each scaled to a sum of one."""
    target, *others = palette.ranked
    styles = (palette[target], palette[others[0] if len(others) == 1 else REST])
    sheet = Sheet.holding(len(panels), aspect=0.7)
    for i, scores in enumerate(panels):
        ax = sheet.panel(scores.title)
        training, held_out = _shares(scores.training), _shares(scores.held_out)
        errors = scores.errors / _totals(scores.held_out)
        middles = (scores.edges[1:] + scores.edges[:-1]) / 2
        for row in (1, 0):
            _steps(ax, scores.edges, training[row], styles[row], fill=0.25)
            used = (held_out[row] != 0) | (errors[row] > 0)
            x, y, error = middles[used], held_out[row, used], errors[row, used]
            ax.vlines(x, y - error, y + error, color=styles[row].colour, linewidth=0.7, zorder=3)
            ax.plot(x, y, **marks(styles[row], 3, zorder=3))
        numeric(ax, "x", span(scores.edges.tolist(), 0.02), scores.label)
        reach = np.array([training, held_out, held_out + errors])
        _heights(ax, reach, _SHARE if i % sheet.columns == 0 else "")
    keys = []
    for style in styles:
        keys.append(line_key(replace(style, name=f"{style.name}, training"), lw=6, alpha=0.4))
        keys.append(marker_key(replace(style, name=f"{style.name}, held out"), size=4))
    return sheet.finish(keys)
