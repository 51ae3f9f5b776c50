"""The chapter that shows the data before any model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mvpipe import figures
from mvpipe.stages import store
from mvpipe.stages.chapter import writing
from mvpipe.stages.display import Display
from mvpipe.stages.phrases import percent
from mvpipe.stats.covariance import standardise, variances
from mvpipe.stats.exploration import histogram_edges


def describe(
    *, manifest: Path, population: Path, surveys: Sequence[Path], formats: list[str], chapter: Path
) -> None:
    show = Display(manifest, population)
    rows, order, palette = show.rows, show.order, show.palette
    with writing(chapter, "explore", "Exploration", formats) as page:
        page.figure(
            "scatter_matrix",
            "Each pair of features. A class that forms a clump of its own in any panel will be "
            f"easy to find.{show.sampling}{show.ordering}",
            figures.scatter_matrix(rows.x[:, order], rows.label, show.axes(order), palette),
        )

        heights = store.gather(surveys).heights[:, order]
        edges = histogram_edges(show.population.sample, len(show.classes))[order]
        beyond = np.abs(heights[..., [0, -1]]).sum(axis=(0, 2)).max() / np.abs(heights[:, 0]).sum()
        page.figure(
            "histograms",
            "Each feature in all fitted rows, with every class scaled to the same area. The less "
            "the classes overlap, the more that feature tells."
            + f" The bins cover at least {percent(1 - beyond)} of the rows."
            * bool(beyond),
            figures.histograms(edges, heights[..., 1:-1], show.axes(order), palette),
        )
        if len(order) == 1:
            return

        covariances = show.moments.covariance()[:, order[:, None], order]
        varies = variances(covariances) > 0
        correlations = np.where(
            varies[:, None] & varies[..., None], standardise(covariances)[1], np.nan
        )
        if matrices := {k: matrix for k, matrix in enumerate(correlations) if varies[k].any()}:
            page.figure(
                "correlations",
                "Correlations within each class. LDA takes these to be alike in all classes; QDA "
                "does not.",
                figures.correlation_maps(matrices, show.names(order), palette),
            )
        page.figure(
            "andrews_curves",
            "Each row as a curve whose Fourier coefficients are its standardised features. Rows "
            "that are alike in every feature stay together, so a compact class is a narrow band.",
            show.andrews_curves(rows.x, rows.label),
        )
        page.figure(
            "parallel_coordinates",
            "Each row as a line through its standardised features. Look for the axes on which the "
            "classes' lines part.",
            show.parallel_coordinates(rows.x, rows.label),
        )
