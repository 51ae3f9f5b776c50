"""A few numbers as bars, dots and curves: rankings, histories, error rates and trade-offs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mvpipe.figures.palette import MARKERS, Palette, Style, series_style
from mvpipe.figures.scales import named, numeric, span, title
from mvpipe.figures.sheet import (
    GUIDE,
    INK,
    PAGE,
    Plot,
    Sheet,
    first,
    house_style,
    line_key,
    marker_key,
    marks,
)

_BAR = "#7A8699"  # no class has this colour


@house_style()
def ranking_bars(names: Sequence[str], values: np.ndarray, label: str, *, most: int = 25) -> Plot:
    """Horizontal bars for the `most` values of largest size, the largest on top."""
    order = np.argsort(-np.abs(values), kind="stable")[:most]
    shown = np.where(np.isfinite(values[order]), values[order], np.nan)
    sheet = Sheet(1, (4.4, 0.3 + 0.19 * len(order)))
    ax = sheet.panel()
    ax.barh(range(len(order)), shown, height=0.68, color=_BAR)
    low, high = span(np.append(shown, 0))
    numeric(ax, "x", (low if (shown < 0).any() else 0, high), label)
    named(ax, "y", [names[i] for i in order])
    ax.grid(axis="x", color=GUIDE, linewidth=0.5)
    ax.set_axisbelow(True)
    return sheet.finish(notes=[f"The top {most} of {len(names)} are shown." * (len(names) > most)])


@house_style()
def scree(variances: np.ndarray, *, most: int = 30) -> Plot:
    """Each component's share of the sum of `variances` as a bar, and their running total."""
    count, note = first(len(variances), most, "components")
    shares = (variances / (variances.sum() or 1))[:count]
    at = np.arange(1, count + 1)
    total = Style("running total", INK)
    sheet = Sheet(1, (4.4, 2.4))
    ax = sheet.panel()
    ax.bar(at, shares, width=0.7, color=_BAR)
    ax.plot(at, shares.cumsum(), **marks(total, 4, linestyle="-"))
    numeric(ax, "x", (0.4, count + 0.6), "Principal component", whole=True)
    numeric(ax, "y", (0, 1.04), "Share of variance", percent=True)
    ax.grid(axis="y", color=GUIDE, linewidth=0.5)
    ax.set_axisbelow(True)
    keys = [line_key(Style("each component", _BAR), lw=6), marker_key(total, size=4, linestyle="-")]
    return sheet.finish(keys, [note])


@house_style()
def stepwise_history(
    steps: Sequence[str], values: np.ndarray, label: str = "Wilks' Λ", *, most: int = 30
) -> Plot:
    """The value after each step, from the top down; steps read like "+ pmRA" and "− DE"."""
    count, note = first(len(steps), most, "steps")
    sheet = Sheet(1, (4.4, 0.4 + 0.2 * count))
    ax = sheet.panel()
    ax.plot(values[:count], range(count), **marks(Style("", INK), 4.5, linestyle="-", lw=0.9))
    numeric(ax, "x", span(values[:count], 0.06), label)
    named(ax, "y", steps[:count])
    ax.grid(axis="y", color=GUIDE, linewidth=0.5)
    return sheet.finish(notes=[note])


@dataclass(frozen=True)
class Rates:
    """Each class's error rate (K,) as a share, and its interval if it has one. NaN is left out."""

    value: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None


@house_style()
def error_rates(
    rates: Mapping[str, Mapping[str, Rates]], palette: Palette, *, most: int = 20
) -> Plot:
    """Dots and intervals for model -> method -> rates: a panel a model, a row a class."""
    classes, note = palette.choose(most)
    methods = list(dict.fromkeys(method for model in rates.values() for method in model))
    styles = [Style(m, INK, MARKERS[i % 10], hollow=i % 2 == 0) for i, m in enumerate(methods)]
    every = [r for model in rates.values() for r in model.values()]
    reach = [a[classes] for r in every for a in (r.value, r.high) if a is not None]
    top = max(span(np.append(reach, 0))[1] if np.any(np.greater(reach, 0)) else 0, 0.01)
    columns = Sheet.holding(len(rates)).columns
    row = max(0.25, len(methods) * (0.13 if len(classes) <= 6 else 0.075) + 0.08)
    sheet = Sheet(columns, (min(4.4, (PAGE - 1.4) / columns), max(0.8, row * len(classes))))
    colours = [palette[k].colour for k in classes]
    for i, (name, model) in enumerate(rates.items()):
        ax = sheet.panel(name)
        ax.hlines(np.arange(1, len(classes)) - 0.5, -1, top, color=GUIDE, linewidth=0.5)
        for method, rate in model.items():
            j = methods.index(method)
            y = np.arange(len(classes)) + 0.8 * ((j + 0.5) / len(methods) - 0.5)
            if rate.low is not None and rate.high is not None:
                ax.hlines(y, rate.low[classes], rate.high[classes], colors=colours, linewidth=1)
            faces = "white" if styles[j].hollow else colours
            look: dict[str, Any] = {
                "marker": styles[j].marker,
                "linewidths": 0.8,
                "zorder": 3,
                "s": 15,
            }
            ax.scatter(rate.value[classes], y, facecolors=faces, edgecolors=colours, **look)
        numeric(ax, "x", (-0.03 * top, top), "Share of class misclassified", percent=True)
        named(ax, "y", [palette.names[k] for k in classes], lettered=i % columns == 0)
    return sheet.finish([marker_key(style) for style in styles], [note])


@dataclass(frozen=True)
class Mark:
    """A point on a trade-off: one of a classifier's, in its colour, or a baseline, in grey."""

    name: str  # marks of one name share a symbol and a legend entry
    x: float
    y: float
    curve: str | None = None


@dataclass(frozen=True)
class TradeOff:
    """Curves between two shares, such as a ROC curve or purity against efficiency."""

    xlabel: str
    ylabel: str
    curves: Mapping[str, tuple[np.ndarray, np.ndarray]]  # classifier -> (x, y)
    marks: Sequence[Mark] = ()
    title: str = ""
    chance: tuple[float, float] | None = None  # y of a random choice at x = 0 and at x = 1
    log_x: bool = False  # for false-positive rates of a rare target


@house_style()
def trade_offs(panels: Sequence[TradeOff]) -> Plot:
    """Panels side by side. A classifier's style follows from its place in the list of curves."""
    curves = dict.fromkeys(name for panel in panels for name in panel.curves)
    styles = {name: series_style(name, i) for i, name in enumerate(curves)}
    names = dict.fromkeys(mark.name for panel in panels for mark in panel.marks)
    symbols = {name: Style(name, "#FFFFFF", MARKERS[i % 10]) for i, name in enumerate(names)}
    edge = {"markeredgecolor": INK, "markeredgewidth": 0.7}
    chance = Style("chance", "#AAAAAA", dashes=":")
    sheet = Sheet.holding(len(panels), aspect=0.9)
    for panel in panels:
        ax = sheet.panel(panel.title)
        xs = np.concatenate([[m.x for m in panel.marks], *(x for x, _ in panel.curves.values())])
        decades = int(np.clip(np.ceil(-np.log10(xs[xs > 0].min(initial=0.1))), 1, 7))
        floor = 10.0**-decades if panel.log_x else 0  # a rate of zero is drawn at the left edge
        if panel.log_x:
            ax.set_xscale("log")
            ax.minorticks_off()
            powers = range(0, -decades - 1, -1 - decades // 6)
            ax.set_xticks([10.0**n for n in powers], [_power(n) for n in powers])
            ax.set_xlim(floor * 0.93**decades, 1.07**decades)
            title(ax, "x", panel.xlabel)
        else:
            numeric(ax, "x", (-0.03, 1.03), panel.xlabel)
        numeric(ax, "y", (-0.03, 1.03), panel.ylabel)
        ax.grid(color="#EEEEEE", linewidth=0.5)
        if panel.chance:
            x = np.geomspace(floor or 1e-9, 1, 100)
            ax.plot(x, np.interp(x, (0, 1), panel.chance), color=chance.colour, ls=chance.dashes)
        for name, (x, y) in panel.curves.items():
            ax.plot(np.maximum(x, floor), y, color=styles[name].colour, ls=styles[name].dashes)
        for mark in panel.marks:
            colour = styles[mark.curve].colour if mark.curve in styles else "#CCCCCC"
            style = replace(symbols[mark.name], colour=colour)
            ax.plot(max(mark.x, floor), mark.y, **marks(style, 6, zorder=3, **edge))
    keys = [line_key(style) for style in styles.values()]
    keys += [line_key(chance)] * any(panel.chance for panel in panels)
    return sheet.finish(keys + [marker_key(style, size=6, **edge) for style in symbols.values()])


def _power(exponent: int) -> str:
    raised = str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"10{raised}" if exponent else "1"
