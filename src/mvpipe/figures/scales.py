"""What range an axis covers, and ticks that do not collide."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mvpipe.figures.lettering import SMALL, fit, number, width

Span = tuple[float, float]
Side = Literal["x", "y"]
LINE = 0.135  # inches that a line of tick lettering needs


def span(values: Sequence[float] | np.ndarray, pad: float = 0.04) -> Span:
    """A range with room around all the finite values, even if there is one or none."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    flat = high - low <= 1e-11 * abs(high)
    margin = (abs(high) / 10 or 0.5) if flat else pad * (high - low)
    return low - margin, high + margin


def bulk(groups: Iterable[np.ndarray]) -> Span:
    """A range that holds the body of every group, and the tails too unless they would squash it."""
    finite = [kept for values in groups if (kept := values[np.isfinite(values)]).size]
    if not finite:
        return span([])
    return span(fences(np.array([np.quantile(values, LEVELS) for values in finite])))


LEVELS = (0, 0.005, 0.1, 0.9, 0.995, 1)


def fences(quantiles: np.ndarray) -> Span:
    """The range to show, from each group's quantiles at LEVELS.

    It reaches 3.8σ of a normal, and up to 11σ for a tail so full that it may be a clump.
    """
    least, lower, low, high, higher, most = quantiles.T
    width = high - low
    start = np.maximum(least, lower.clip(low - 4 * width, low - width)).min()
    end = np.minimum(most, higher.clip(high + width, high + 4 * width)).max()
    slack = 0.25 * (end - start) or np.inf
    return (
        least.min() if start - least.min() <= slack else start,
        most.max() if most.max() - end <= slack else end,
    )


def beyond(share: float, what: str = "points") -> str:
    """A note on the largest share of a panel's data that its axes leave out."""
    percent = max(0.1, np.ceil(1000 * share) / 10)
    return f"Far tails are cut: up to {percent:g}% of the {what} lie beyond the axes." * bool(share)


def inches(ax: Axes, side: Side) -> float:
    return (ax.bbox.width if side == "x" else ax.bbox.height) / ax.figure.dpi


def title(ax: Axes, side: Side, label: str) -> None:
    getattr(ax, f"set_{side}label")(fit(label, inches(ax, side), 3))


def numeric(
    ax: Axes,
    side: Side,
    limits: Span,
    label: str = "",
    *,
    percent: bool = False,
    whole: bool = False,
    lettered: bool = True,
) -> None:
    """Give a side its range, its label and as many round ticks as have room."""
    low, high = limits
    length = inches(ax, side)
    for bins in range(int(np.clip(length / 0.33, 5, 8)), 0, -1):
        locator = MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole)
        ticks = np.asarray(locator.tick_values(low, high))
        step = ticks[1] - ticks[0]
        ticks = np.round(ticks / step) * step
        ticks = ticks[(ticks >= low - 1e-6 * step) & (ticks <= high + 1e-6 * step)]
        labels = _numbers(ticks * 100, "%") if percent else _numbers(ticks)
        room = max(width(text, SMALL) for text in labels) + 0.07 if side == "x" else LINE
        if room <= length * step / (high - low):
            break
    else:
        ticks, labels = ticks[:1], labels[:1]
    getattr(ax, f"set_{side}ticks")(ticks, labels if lettered else [""] * len(ticks))
    getattr(ax, f"set_{side}lim")(limits)
    title(ax, side, label if lettered else "")


def _numbers(ticks: np.ndarray, unit: str = "") -> list[str]:
    """Round numbers with equal decimals, or with exponents where that is much shorter."""
    for kind in "fe":
        for digits in range(13):
            labels = [number(tick, f".{digits}{kind}") if tick else "0" for tick in ticks]
            read = [float(label.replace("−", "-")) for label in labels]
            if np.allclose(read, ticks, rtol=1e-12, atol=0):
                if kind == "e" or 1e-4 <= np.abs(ticks).max() < 1e7 or digits in range(1, 4):
                    return [label + unit for label in labels]
                break
    return [number(tick) + unit for tick in ticks]


def named(ax: Axes, side: Side, names: Sequence[str], *, lettered: bool = True) -> None:
    """Give a side one slot for each name, the first at the left or top."""
    count = max(len(names), 1)
    slot = inches(ax, side) / count
    getattr(ax, f"set_{side}lim")((-0.5, count - 0.5) if side == "x" else (count - 0.5, -0.5))
    lines = int(np.clip(slot / LINE, 1, 2))
    labels = [fit(name, 1.7, lines, SMALL) for name in names] if lettered else []
    words = [word for name in names for word in name.split()]
    if side == "x" and all(width(word, SMALL) < slot - 0.06 for word in words):
        labels = [fit(label, slot - 0.06, 3, SMALL) for label in labels]
    turn = {}
    if side == "x" and any(width(label, SMALL) > slot - 0.05 for label in labels):
        turn = {"rotation": 90, "ha": "right", "va": "center", "rotation_mode": "anchor"}
    getattr(ax, f"set_{side}ticks")(range(len(labels)), labels, **turn)
    ax.tick_params(axis=side, length=0, pad=4)
