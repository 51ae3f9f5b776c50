"""The chapter on principal components."""

from pathlib import Path

import numpy as np

from mvpipe import figures
from mvpipe.stages import store
from mvpipe.stages.chapter import Page, writing
from mvpipe.stages.discriminant import canonical_axes, canonical_labels
from mvpipe.stages.display import Display
from mvpipe.stages.phrases import count, percent
from mvpipe.stats.pca import Components
from mvpipe.stats.study import Study


def describe(
    *,
    manifest: Path,
    population: Path,
    study: Path,
    pca: dict[str, bool],
    formats: list[str],
    chapter: Path,
) -> None:
    show = Display(manifest, population)
    with (
        writing(chapter, "pca", "Principal components", formats) as page,
        page.unless_not_estimable("PCA"),
    ):
        page.summary["pca"] = None
        components = Components.of(show.moments.total(), scale=pca["scale"])
        page.summary["pca"] = {"variances": components.variances, "loadings": components.loadings}
        shares, names = components.shares, [f"PC{i + 1}" for i in range(len(show.features))]
        needed = int(shares.cumsum().searchsorted(0.9 - 1e-12)) + 1
        text = (
            f"It takes {count(needed, 'principal component')} of {len(names)} to hold 90% of the "
            f"variance of the {'standardised' if pca['scale'] else 'unscaled'} features."
        )
        page.say(f"{text} PCA knows nothing of the classes. Each row's scores are in pca/.")
        if len(show.classes) == 1:
            page.find(text)
        page.table(
            "pca_variances",
            "The variance along each component.",
            ["component", "variance", "share", "running total"],
            zip(names, components.variances, shares, shares.cumsum().round(12), strict=True),
            percent=["share", "running total"],
        )
        caption = "Loadings: the part of each feature in each component."
        page.matrix(
            "pca_loadings", caption, ["feature", *names], show.features, components.loadings.T
        )
        if len(names) > 1:
            _figures(page, show, components, store.load(study))


def _figures(page: Page, show: Display, components: Components, study: Study) -> None:
    rows = show.rows
    page.figure(
        "scree",
        "Each component's share of the variance, and the running total. Components after the bend "
        "add little; with no bend, the features are nearly uncorrelated.",
        figures.scree(components.variances),
    )
    points = components.transform(rows.x, 2)
    axes = [f"PC{i + 1} ({percent(share)})" for i, share in enumerate(components.shares[:2])]
    arrows = components.loadings[:2].T * np.sqrt(components.variances[:2])
    page.figure(
        "biplot",
        "The rows on the first two components, with an arrow toward higher values of each feature. "
        f"Arrows that point the same way belong to correlated features.{show.sampling}",
        figures.scatter_panels(
            [figures.Panel(points, rows.label, axes, arrows=arrows, arrow_names=show.features)],
            show.palette,
        ),
    )
    if lda := study.fits.models.get("lda"):
        canonical = canonical_axes(study, lda)
        projected = canonical.transform(rows.x[:, lda.columns])[:, :2]
        panels = [
            figures.Panel(points, rows.label, axes, "PCA"),
            figures.Panel(projected, rows.label, canonical_labels(canonical), "LDA"),
        ]
        page.figure(
            "pca_beside_lda",
            "PCA looks for the widest spread of all rows, and LDA for the widest gaps between the "
            "class means. Where the pictures differ, the classes part along a direction of little "
            f"variance.{show.sampling}",
            figures.scatter_panels(panels, show.palette),
        )
