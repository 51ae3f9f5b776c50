"""The chapters on LDA and QDA, and their saved models."""

from itertools import product
from pathlib import Path

import numpy as np

from mvpipe import figures
from mvpipe.errors import listing
from mvpipe.model import Model, save_refusal
from mvpipe.stages import store
from mvpipe.stages.chapter import Page, writing
from mvpipe.stages.display import POINTS, Display
from mvpipe.stages.phrases import percent, quoted
from mvpipe.stats.canonical import Canonical
from mvpipe.stats.covariance import variances
from mvpipe.stats.discriminant import Discriminant, Kind
from mvpipe.stats.rows import Floats, Ints, Rows
from mvpipe.stats.sample import draw, share_out
from mvpipe.stats.stepwise import differing_spreads, select_stepwise
from mvpipe.stats.study import Study

TITLES = {"lda": "Linear discriminant analysis", "qda": "Quadratic discriminant analysis"}


def describe(
    *,
    manifest: Path,
    population: Path,
    study: Path,
    kind: Kind,
    formats: list[str],
    model: Path,
    chapter: Path,
) -> None:
    show = Display(manifest, population)
    made: Study = store.load(study)
    with writing(chapter, kind, TITLES[kind], formats) as page:
        if not (fitted := made.fits.models.get(kind)):
            reason = made.fits.reasons[kind]
            save_refusal(kind, reason, model)
            page.summary[kind] = None
            page.note(f"{kind.upper()} is not estimable. {reason}")
            if len(show.classes) > 1:
                page.distrust(page.chapter.notes[-1])
            return
        Model.of(kind, made.fits, show.catalog).save(model)
        if left_out := [name for k, name in enumerate(show.classes) if k not in fitted.kept]:
            page.note(
                f"{kind.upper()} leaves out classes with too few rows: {listing(left_out)}. The "
                "findings count their rows as its errors; its own tables pass over them."
            )
            page.distrust(page.chapter.notes[-1])
        if made.recipe.stepwise and (kind == "lda" or "lda" not in made.fits.models):
            _stepwise(page, show, made)
        _functions(page, show, kind, fitted)
        if kind == "lda":
            _canonical(page, show, made, fitted)
        else:
            _regions(page, show, fitted)
        if not made.plain:
            _corrected(page, show, kind, fitted)


def canonical_axes(study: Study, lda: Discriminant) -> Canonical:
    moments = study.moments[lda.kept].select(lda.columns)
    return Canonical.of(moments, study.recipe.names(lda.columns), lda.normals.covariances[0])


def canonical_labels(axes: Canonical) -> list[str]:
    return [f"LD{i + 1} ({percent(share)})" for i, share in enumerate(axes.shares[:2])]


def _functions(page: Page, show: Display, kind: Kind, model: Discriminant) -> None:
    classes, features = [show.classes[k] for k in model.kept], show.names(model.columns)
    functions, quadratic = model.functions(), kind == "qda"
    page.say(
        "A row goes to the class whose function is highest"
        + ("" if model.costs is None else ", once the costs have been weighed")
        + ": a constant, plus each feature times its coefficient"
        + (", plus xᵀQx with the class's own matrix Q." if quadratic else ".")
        + f" The constant includes the log prior. The model is saved as {kind}.json."
    )
    page.matrix(
        f"{kind}_functions",
        "Priors and classification functions.",
        ["term", *classes],
        ["(prior)", "(constant)", *features],
        np.vstack([model.priors, functions.constants, functions.linear.T]),
        precise=True,
    )
    fields = {"classes": classes, "features": features, "constants": functions.constants}
    if functions.quadratic is None:
        page.summary[kind] = fields | {"coefficients": functions.linear}
        return
    page.summary[kind] = fields | {"linear": functions.linear, "quadratic": functions.quadratic}
    page.matrix(
        "qda_quadratic",
        "The matrix Q of each class, which is −½ times its inverse covariance.",
        ["class", "feature", *features],
        product(classes, features),
        functions.quadratic.reshape(-1, len(features)),
    )


def _stepwise(page: Page, show: Display, study: Study) -> None:
    steps, chosen = select_stepwise(study.observed).history, show.names(study.fits.columns)
    page.summary["stepwise"] = {"selected": chosen}
    page.say(
        f"Stepwise selection kept {len(chosen)} of {len(show.features)} features for all models."
    )
    if overlooked := show.names(differing_spreads(study.observed, study.fits.columns)):
        page.distrust(
            f"Stepwise selection sees only the class means, and dropped {listing(overlooked)}, in "
            "which the classes differ in spread. QDA and the halo may do much better with stepwise "
            "off."
        )
    page.table(
        "stepwise",
        "Features enter at p < 0.05 and leave at p > 0.10. Each was picked as the best of many, "
        "so these p-values flatter it; the error rates repeat the selection in every fold.",
        ["step", "feature", "change", "F", "p", "Wilks' Λ"],
        (
            [i, show.features[s.feature], "entered" if s.entered else "removed", s.f, s.p, s.wilks]
            for i, s in enumerate(steps, 1)
        ),
    )
    page.figure(
        "stepwise",
        "The share of the variation that the classes leave unexplained after each step. Where it "
        "levels off, further features add little.",
        figures.stepwise_history(
            [f"{'+' if s.entered else '−'} {show.features[s.feature]}" for s in steps],
            np.array([s.wilks for s in steps]),
        ),
    )


def _canonical(page: Page, show: Display, study: Study, model: Discriminant) -> None:
    axes, features = canonical_axes(study, model), show.names(model.columns)
    names = [f"LD{i + 1}" for i in range(len(axes.eigenvalues))]
    page.table(
        "canonical_axes",
        "The directions along which the class means differ most, and the share of the difference "
        "that each carries.",
        ["axis", "eigenvalue", "canonical correlation", "share"],
        zip(names, axes.eigenvalues, axes.correlations, axes.shares, strict=True),
        percent=["share"],
    )
    page.matrix(
        "canonical_coefficients",
        "Raw coefficients apply to the features as they are, and standardised ones to features of "
        "unit spread within classes. Structure coefficients are the correlations of the features "
        "with an axis, and say best what it means.",
        ["kind", "feature", *names],
        product(["raw", "standardised", "structure"], features),
        np.vstack([axes.raw, axes.standardised, axes.structure]),
    )
    classes = [show.classes[k] for k in model.kept]
    caption = "The class means on the canonical axes."
    page.matrix("canonical_centroids", caption, ["class", *names], classes, axes.centroids)

    def regions(points: Floats) -> Ints:
        x = axes.centre + points @ (model.normals.covariances[0] @ axes.raw[:, :2]).T
        return model.kept[model.decide(model.normals.log_likelihoods(Rows.unlabelled(x))).choice]

    centres = np.full((len(show.classes), min(len(names), 2)), np.nan)
    centres[model.kept] = axes.centroids[:, :2]
    points = axes.transform(show.rows.x[:, model.columns])[:, :2]
    panel = figures.Panel(
        points, show.rows.label, canonical_labels(axes), centres=centres, regions=regions
    )
    page.figure(
        "canonical",
        "The rows on the canonical axes, with the class centres marked. Shading shows the class "
        "that LDA gives to each place"
        + " in the plane of the first two axes" * (len(names) > 2)
        + ", so a row on another class's ground is misclassified" * (len(names) < 3 and study.plain)
        + f".{show.sampling}",
        figures.scatter_panels([panel], show.palette),
    )


def _regions(page: Page, show: Display, model: Discriminant) -> None:
    """The two most telling features alone. The view closes in on a target that would be a speck,
    and slices through it if it has no ground in these two."""
    pair = np.sort(show.telling[np.isin(show.telling, model.columns)][:2])
    places = model.columns.searchsorted(pair)
    own = max(model.place(np.array([show.catalog.target]))[0], 0)
    others, rows = np.full(len(model.columns), np.nan), show.rows
    how = " from these two features alone" * (len(model.columns) > 2)

    def regions(points: Floats) -> Ints:
        x = np.tile(others, (len(points), 1))
        x[:, places] = points
        return model.kept[model.decide(model.normals.log_likelihoods(Rows.unlabelled(x))).choice]

    centre = model.normals.means[own]
    name = quoted(show.classes[model.kept[own]])
    reach = 8 * np.sqrt(variances(model.normals.covariances[own]))[places]
    low, high = np.quantile(rows.x[:, pair], [0.01, 0.99], axis=0)
    if (2 * reach < high - low).all():
        if how and regions(centre[None, places])[0] != model.kept[own]:
            others[:], how = centre, f", with the other features at the means of {name}"
        rows, how = show.population.sample, f" near {name}{how}"
        rows = rows[np.flatnonzero((np.abs(rows.x[:, pair] - centre[places]) < reach).all(axis=1))]
        rows = draw(rows, share_out(POINTS, np.array(show.catalog.counts)), show.population.seed)
    panel = figures.Panel(rows.x[:, pair], rows.label, show.axes(pair), regions=regions)
    page.figure(
        "qda_regions",
        f"Shading shows the class that QDA gives to each place{how}. Boundaries curve around the "
        "more compact class." + " Large classes are sampled." * bool(show.sampling),
        figures.scatter_panels([panel], show.palette),
    )


def _corrected(page: Page, show: Display, kind: Kind, model: Discriminant) -> None:
    normals, classes = model.normals, [show.classes[k] for k in model.kept]
    spreads = np.broadcast_to(np.sqrt(variances(normals.covariances)), normals.means.shape)
    page.matrix(
        f"{kind}_normals",
        "The normals behind this model, once outliers or measurement errors have been taken out "
        "as the settings ask. Compare them with the plain fits above.",
        ["quantity", "class", *show.names(model.columns)],
        product(["mean", "standard deviation"], classes),
        np.vstack([normals.means, spreads]),
    )
