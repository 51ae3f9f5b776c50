"""The chapter on what was read, and what became of every row."""

from dataclasses import asdict

from mvpipe.catalog.manifest import Manifest
from mvpipe.catalog.source import Caution
from mvpipe.errors import listing
from mvpipe.stages.chapter import Page
from mvpipe.stages.phrases import count, number, quoted
from mvpipe.stats.study import Study

FATES = {
    "read": "in the files",
    "filtered": "left out by where",
    "invalid": "set aside in invalid.csv, with the reasons",
    "unlabelled": "scored, but in no class and so not fitted",
    "incomplete": "scored on the features that they have, but not fitted",
    "fitted": "behind every fit and error rate",
}


def account(page: Page, catalog: Manifest, study: Study, *, robust: bool, aimed: bool) -> None:
    """`aimed`: whether the settings name the target, or a member list that implies it."""
    rows, features, classes = catalog.rows, catalog.features, catalog.classes
    if not catalog.labelled:
        page.find(
            "No labels were given, so all rows form one class. To compare classes, set label."
        )
    elif len(classes) > 1 and not aimed and classes[catalog.target].casefold() != "signal":
        page.find(
            f"No target was given, so these findings are about {quoted(classes[catalog.target])}. "
            "To centre them on another class, set target."
        )
    page.summary.update(
        rows=asdict(rows),
        features=features.names,
        classes=classes,
        target=classes[catalog.target],
        counts=catalog.counts,
        priors=study.recipe.priors,
    )
    page.table(
        "rows",
        "What became of every row.",
        ["rows", "number", "which are"],
        ([fate, n, FATES[fate]] for fate, n in asdict(rows).items()),
    )
    if rows.invalid:
        page.distrust(f"{count(rows.invalid)} of {rows.read:,} could not be used; see invalid.csv.")
    if rows.incomplete > 0.05 * rows.fitted:
        page.distrust(
            f"Gaps keep {count(rows.incomplete)} out of the fits. If the gaps depend on the "
            "values, the fits and error rates describe the complete rows only."
        )
    for note in catalog.notes:
        page.note(note)
        if isinstance(note, Caution):
            page.distrust(str(note))

    by_class = {"class": classes, "fitted": catalog.counts, "incomplete": catalog.incomplete}
    sizes: dict[str, object] = {}
    if catalog.weight:
        sizes = {
            "sum of weights": study.moments.weight,
            "effective size": study.moments.effective_size,
        }
        page.summary["effective_sizes"] = study.moments.effective_size
    if robust:
        sizes["outliers set aside"] = catalog.counts - study.observed.count.astype(int)
    if study.unfenced:
        page.distrust(
            "The robust fit could not judge outliers in classes that are too small or too flat, "
            f"and kept all their rows: {listing(classes[k] for k in study.unfenced)}."
        )
    columns = by_class | sizes | {"prior": study.recipe.priors}
    page.table(
        "classes",
        f"The classes. The target is {classes[catalog.target]}."
        if catalog.labelled
        else "With no labels, all rows form one class.",
        list(columns),
        zip(*columns.values(), strict=True),
        percent=["prior"],
    )

    if (costs := study.recipe.costs) is not None:
        caption = "The loss when a row of each true class is given to each class."
        page.matrix("costs", caption, ["true class", *classes], classes, costs)

    described = {column.name: column for column in catalog.columns}
    page.table(
        "features",
        "The features.",
        ["feature", "unit", "gaps", "description"],
        (
            [
                name,
                described[name].unit,
                sum(catalog.gaps.get(name, ())),
                _description(catalog, name, described[name].description),
            ]
            for name in features.names
        ),
    )
    if gaps := {name: counts for name, counts in catalog.gaps.items() if any(counts)}:
        page.matrix(
            "gaps",
            "Rows that lack each feature, by class.",
            ["feature", *classes],
            gaps,
            list(gaps.values()),
        )
    if catalog.left_out:
        page.table(
            "left_out",
            "Numeric columns that were not taken as features. To choose for yourself, set "
            "features.",
            ["column", "why"],
            catalog.left_out.items(),
        )


def _description(catalog: Manifest, name: str, own: str) -> str:
    features, parts = catalog.features, [own]
    if name in features.derive:
        parts.append(f"derived as {features.derive[name]}")
    if angle := features.angles.get(name):
        parts.append(
            f"an angle, taken from {number(angle.cut)} to {number(angle.cut + angle.period)}"
        )
    if name in features.uncertainties:
        parts.append(f"errors in {features.uncertainties[name]}")
    return "; ".join(filter(None, parts))
