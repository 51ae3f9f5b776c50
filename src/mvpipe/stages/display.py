"""What the figures of an analysis share: colours, axis labels, a sample, an order of features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mvpipe import figures
from mvpipe.catalog.manifest import Manifest
from mvpipe.stages import store
from mvpipe.stages.phrases import quoted
from mvpipe.stages.population import Population
from mvpipe.stats.covariance import standardise
from mvpipe.stats.exploration import andrews_curves, histogram_edges, histograms, separation
from mvpipe.stats.rows import Floats, Ints, Rows
from mvpipe.stats.sample import draw, share_out

# Rows in a scatter plot, and features that are shown in their own order, all at once.
POINTS, FEW = 6000, 5
# With more features than this an Andrews curve is only noise.
HARMONICS = 11


def palette(catalog: Manifest) -> figures.Palette:
    return figures.Palette(catalog.classes, catalog.counts, catalog.target)


class Display:
    def __init__(self, manifest: Path, population: Path) -> None:
        self.catalog: Manifest = store.load(manifest)
        self.population: Population = store.load(population)
        self.classes, self.features = self.catalog.classes, self.catalog.features.names
        self.moments, self.palette = self.population.moments, palette(self.catalog)
        self.target = quoted(self.classes[self.catalog.target])

    @cached_property
    def rows(self) -> Rows:
        """The rows to plot."""
        sizes = share_out(max(POINTS, 100 * len(self.classes)), np.array(self.catalog.counts))
        return draw(self.population.sample, sizes, self.population.seed)

    @property
    def sampling(self) -> str:
        """A sentence for captions, if the plotted rows are not all."""
        shown, fitted = len(self.rows), self.catalog.rows.fitted
        text = f" A seeded sample of {shown:,} of the {fitted:,} rows, with rare classes whole."
        return text if shown < fitted else ""

    @cached_property
    def telling(self) -> Ints:
        """The features, from the one in which the classes' histograms overlap least."""
        if (classes := len(self.classes)) == 1:
            return np.arange(len(self.features))
        rows = replace(self.rows, weight=None)
        heights = histograms(rows, histogram_edges(rows, classes), classes)
        say = np.minimum(self.catalog.counts, 50)  # a handful of rows stand apart by chance
        apart = say @ separation(heights, heights.sum(axis=0) - heights)
        return np.argsort(-apart.round(9), kind="stable")

    @property
    def order(self) -> Ints:
        """The features as figures take them, which show the first if they cannot show all."""
        return self.telling if len(self.features) > FEW else np.arange(len(self.features))

    @property
    def ordering(self) -> str:
        reordered = len(self.features) > FEW and len(self.classes) > 1
        return " Features come in order of how well each separates the classes." * reordered

    def names(self, columns: Sequence[int] | Ints) -> list[str]:
        return [self.features[i] for i in columns]

    def axes(self, columns: Sequence[int] | Ints) -> list[str]:
        return [self.axis(name) for name in self.names(columns)]

    def axis(self, name: str) -> str:
        unit = next((column.unit for column in self.catalog.columns if column.name == name), "")
        return f"{name} [{unit}]" if unit else name

    def parallel_coordinates(self, x: Floats, label: Ints) -> figures.Plot:
        return figures.parallel_coordinates(
            self._standardised(x), label, self.names(self.order), self.palette
        )

    def andrews_curves(self, x: Floats, label: Ints) -> figures.Plot:
        t = np.linspace(-np.pi, np.pi, 101)
        curves = andrews_curves(self._standardised(x)[:, :HARMONICS], t)
        plot = figures.andrews_curves(t, curves, label, self.palette)
        note = f" They use the first {HARMONICS} features." * (len(self.features) > HARMONICS)
        return replace(plot, note=plot.note + note)

    def _standardised(self, x: Floats) -> Floats:
        total = self.moments.total()
        return ((x - total.mean) / standardise(total.covariance())[0])[:, self.order]
