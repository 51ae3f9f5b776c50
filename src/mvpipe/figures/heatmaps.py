"""Matrices as shaded cells: correlations, distances and confusion."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Normalize

from mvpipe.figures.lettering import SMALL, number, width
from mvpipe.figures.palette import Palette
from mvpipe.figures.scales import LINE, Span, named, numeric, title
from mvpipe.figures.sheet import INK, PAGE, Plot, Sheet, first, house_style

_MOST_NUMBERS = 300  # lettering is the slowest thing to draw


def correlation_maps(
    matrices: Mapping[int, np.ndarray],
    names: Sequence[str],
    palette: Palette,
    *,
    most: int = 20,
) -> Plot:
    """A map for each class -> (p, p) correlations, over the first `most` features."""
    count, note = first(len(names), most)
    classes, chosen = palette.choose(6 if count <= 12 else 4, matrices)
    cut = [(palette.names[k], matrices[k][:count, :count]) for k in classes]
    return _maps(
        [(name, matrix, matrix) for name, matrix in cut],
        names[:count],
        scale=("Correlation", "RdBu_r", (-1, 1)),
        write=lambda value: number(value, ".2f"),
        notes=[note, chosen],
    )


def distance_map(
    distances: np.ndarray, palette: Palette, *, label: str = "Mahalanobis distance", most: int = 30
) -> Plot:
    """Distances (K, K) between the centres of the classes; NaN is left blank."""
    classes, note = palette.choose(most)
    shown = distances[np.ix_(classes, classes)]
    return _maps(
        [("", shown, shown)],
        [palette.names[k] for k in classes],
        scale=(label, "Purples", (0, shown[np.isfinite(shown)].max(initial=0) or 1)),
        write=lambda value: number(value, ".3g" if value < 999 else ".0f"),
        notes=[note],
    )


def confusion_maps(matrices: Mapping[str, np.ndarray], palette: Palette, *, most: int = 30) -> Plot:
    """A map for each title -> (K, K) counts or weights, shaded by the share of the true class."""
    classes, note = palette.choose(most)
    cells = np.ix_(classes, classes)
    maps = []
    for name, matrix in matrices.items():
        totals = matrix.sum(axis=1, keepdims=True)
        maps.append((name, matrix[cells], (matrix / np.where(totals > 0, totals, np.nan))[cells]))
    return _maps(
        maps,
        [palette.names[k] for k in classes],
        scale=("Share of true class", "Purples", (0, 1)),
        write=lambda value: number(value, ",.0f" if abs(value) >= 100 else ".3g"),
        notes=[note],
        sides=("Predicted class", "True class"),
    )


@house_style()
def _maps(
    maps: Sequence[tuple[str, np.ndarray, np.ndarray]],
    names: Sequence[str],
    *,
    scale: tuple[str, str, Span],
    write: Callable[[float], str],
    notes: Sequence[str],
    sides: tuple[str, str] = ("", ""),
) -> Plot:
    """Square maps of (title, numbers, shades) that share one scale of (label, colours, range)."""
    label, colours, limits = scale
    count = len(names)
    across = int(np.clip((PAGE - 1.5) / max(count * LINE, 1.5), 1, 3))
    columns = Sheet.holding(len(maps), across=across).columns if across > 1 else 1
    side = max(min((PAGE - 1.7) / columns, 1.0 + 0.4 * count), count * LINE)
    sheet = Sheet(columns, (side, side))
    shade = colormaps[colours].with_extremes(bad="#EEEEEE")
    for i, (name, values, shades) in enumerate(maps):
        ax = sheet.panel(name)
        cells = shade(Normalize(*limits)(np.ma.masked_invalid(shades)))
        borders = np.arange(count + 1) - 0.5
        ax.pcolormesh(borders, borders, cells, edgecolors="white", linewidth=0.4)
        ax.spines[:].set_visible(False)
        left, bottom = i % columns == 0, i + columns >= len(maps)
        named(ax, "x", names, lettered=bottom)
        named(ax, "y", names, lettered=left)
        title(ax, "x", sides[0] * bottom)
        title(ax, "y", sides[1] * left)
        if values.size * len(maps) <= _MOST_NUMBERS:
            texts = {at: write(v) if np.isfinite(v) else "–" for at, v in np.ndenumerate(values)}
            widest = max(width(text, SMALL) for text in texts.values())
            size = min(SMALL + 1, SMALL * 0.85 * side / count / widest)
            for (row, column), text in texts.items() if size >= 5 else ():
                dark = cells[row, column, :3] @ (0.3, 0.59, 0.11) < 0.5
                ink = "white" if dark else INK
                ax.text(column, row, text, ha="center", va="center_baseline", size=size, color=ink)
        if i == columns - 1:
            bar = ax.inset_axes((1 + 0.12 / side, 0, 0.1 / side, 1))
            steps = np.linspace(*limits, 65)
            bar.pcolormesh([0, 1], steps, steps[1:, None], cmap=shade, rasterized=True)
            bar.spines[:].set_visible(False)
            bar.set_xticks([])
            bar.yaxis.tick_right()
            bar.yaxis.set_label_position("right")
            numeric(bar, "y", limits, label, percent=any(sides))
    return sheet.finish(notes=notes)
