"""The chapter on how often each model is wrong, and on the rows that look wrong themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mvpipe import figures
from mvpipe.catalog.manifest import Manifest
from mvpipe.errors import listing
from mvpipe.stages import store, verdicts
from mvpipe.stages.bootstrap import Tally
from mvpipe.stages.chapter import Page, writing
from mvpipe.stages.display import palette
from mvpipe.stages.phrases import count, level, percent, quoted
from mvpipe.stages.scoring import LISTED, Findings, Suspicion
from mvpipe.stats import suspects
from mvpipe.stats.bootstrap import BootstrapRates
from mvpipe.stats.confusion import Confusion, Rates, guessing_risk, losses, normal_theory_errors
from mvpipe.stats.discriminant import Discriminant, Kind
from mvpipe.stats.study import Assessment, Method, Study

METHODS: dict[Method, str] = {
    "apparent": "apparent",
    "jackknife": "jackknife",
    "tenfold": "10-fold",
    "split_half": "split-half",
}
LIMITS = ("95% low", "95% high")


@dataclass(frozen=True)
class Record:
    """All estimates for one model, among its own classes. `rates` go by the name that is shown."""

    model: Discriminant
    classes: list[str]
    confusions: dict[Method, Confusion]
    rates: dict[str, Rates]
    bootstrap: BootstrapRates | None


def describe(
    *,
    manifest: Path,
    study: Path,
    assessments: Sequence[Path],
    tallies: Sequence[Path] = (),
    formats: list[str],
    chapter: Path,
) -> None:
    catalog: Manifest = store.load(manifest)
    made: Study = store.load(study)
    findings: Findings = store.gather(assessments)
    out_of_bag: dict[Kind, Tally] = store.gather(tallies) or {}
    title = "Error rates" if made.fits.models else "Outliers"
    with writing(chapter, "errors", title, formats) as page:
        if made.fits.models:
            page.say(
                "The apparent rate tests a model on the rows that it was fitted to, and flatters "
                "it. The others test each row on fits that have not seen it, or blend the two. "
                "Read the rates class by class: a rare class can be lost whole with no dent in the "
                "total."
            )
            if not made.closed_form:
                page.note(
                    "The jackknife and the bootstrap have no closed form with shrinkage, stepwise "
                    "selection, robust fits or measurement errors. The 10-fold rate repeats those "
                    "steps inside each fold."
                )
            records = {
                kind: _record(page, catalog, made, kind, findings.assessment, out_of_bag.get(kind))
                for kind in made.fits.models
            }
            _figures(page, catalog, made, findings.assessment, records)
            _class_table(page, records, METHODS[verdicts.best_method(made)])
            _overall_table(page, records, theory=made.closed_form)
            verdicts.conclude(page, catalog, made, findings.assessment)
        _suspects(page, catalog, made, findings.suspicion)


def _record(
    page: Page, catalog: Manifest, study: Study, kind: Kind, seen: Assessment, tally: Tally | None
) -> Record:
    model, name = study.fits.models[kind], kind.upper()
    confusions = {
        method: seen.confusions[kind, method].among(model.kept)
        for method in METHODS
        if (kind, method) in seen.confusions
    }
    rates = {METHODS[m]: c.rates(model.priors, model.costs) for m, c in confusions.items()}
    fields: dict[str, object] = {"jackknife": None, "bootstrap": None}
    fields |= {method: confusion.matrix for method, confusion in confusions.items()}
    fields["undecided"] = {method: c.undecided for method, c in confusions.items()}
    fields["errors"] = {m: rates[METHODS[m]].overall for m in confusions}
    fields["class_errors"] = {m: rates[METHODS[m]].errors.value for m in confusions}
    if undecided := {METHODS[m]: n for m, c in confusions.items() if (n := c.undecided.sum())}:
        page.note(
            f"{name} cannot be fitted without some rows, which count as errors: "
            + ", ".join(f"{n:,.0f} ({method})" for method, n in undecided.items())
            + "."
        )
        if confusions["tenfold"].undecided.sum() > 0.05 * confusions["tenfold"].counts.sum():
            page.distrust(f"{page.chapter.notes[-1]} Those rates, and its curves, are too harsh.")
    if lost := _lost_in_folds(study, kind):
        page.note(
            f"Some folds fit {name} without {listing(lost)}, which a few rows alone keep from "
            "being constant or redundant."
        )

    bootstrap = None
    if tally and tally.regular.any():
        bootstrap = BootstrapRates.of(model, confusions["apparent"], tally.choices, tally.regular)
        rates |= {
            "out-of-bag": bootstrap.out_of_bag,
            ".632": bootstrap.rates_632,
            ".632+": bootstrap.rates_632plus,
        }
        names = "replicates singular error_out_of_bag error_632 error_632plus class_errors_632plus"
        fields["bootstrap"] = {field: getattr(bootstrap, field) for field in names.split()}
    if tally and not tally.regular.all():
        signed = bool(catalog.weight and min(catalog.extremes.get(catalog.weight, [0])) < 0)
        page.note(
            f"{name} cannot be fitted to {(~tally.regular).sum()} of the {len(tally.regular)} "
            "bootstrap replicates, which lack the few rows of a small class or of a rare value"
            + " or are spoilt by negative weights" * signed
            + ". They are left out."
        )
        if tally.regular.mean() < 0.5:
            page.distrust(f"{page.chapter.notes[-1]} Its bootstrap rates are not to be relied on.")
    page.summary[kind] = fields
    return Record(
        model, [study.recipe.classes[k] for k in model.kept], confusions, rates, bootstrap
    )


def _lost_in_folds(study: Study, kind: Kind) -> list[str]:
    refits = (fits for fits in study.refits if kind in fits.models)
    lost = {j for fits in refits for j in np.setdiff1d(fits.columns, fits.models[kind].columns)}
    return [study.recipe.features[j] for j in sorted(lost)]


def _figures(
    page: Page, catalog: Manifest, study: Study, seen: Assessment, records: dict[Kind, Record]
) -> None:
    method = verdicts.best_method(study)
    matrices = {kind.upper(): seen.confusions[kind, method].matrix for kind in records}
    page.figure(
        "confusion",
        f"Where the rows of each class go, by the {METHODS[method]} method. Numbers count rows, "
        "and shading is the share of the true class, so a good model is dark on the diagonal."
        + " These counts ignore the weights; the rates do not."
        * bool(catalog.weight),
        figures.confusion_maps(matrices, palette(catalog)),
    )

    def dots(record: Record, rates: Rates) -> figures.Rates:
        values = np.full((3, len(catalog.classes)), np.nan)
        values[:, record.model.kept] = [rates.errors.value, *rates.errors.bounds()]
        return figures.Rates(*values)

    shown = ("apparent", "jackknife", "10-fold", ".632+")
    page.figure(
        "error_rates",
        "The share of each class that is misclassified, with 95% intervals. An apparent rate well "
        "to the left of the others is a sign of overfitting.",
        figures.error_rates(
            {
                kind.upper(): {name: dots(r, r.rates[name]) for name in shown if name in r.rates}
                for kind, r in records.items()
            },
            palette(catalog),
        ),
    )


def _class_table(page: Page, records: dict[Kind, Record], leading: str) -> None:
    methods = list(dict.fromkeys([leading, *(m for r in records.values() for m in r.rates)]))
    page.table(
        "class_errors",
        f"The share of each class that is misclassified, with the interval of the {leading} rate. "
        "tables/class_error_intervals.csv has those of the others.",
        ["model", "class", leading, *LIMITS, *methods[1:]],
        (
            [kind.upper(), name, r.rates[leading].errors.value[k], low, high]
            + [r.rates[m].errors.value[k] if m in r.rates else None for m in methods[1:]]
            for kind, r in records.items()
            for k, (name, low, high) in enumerate(
                zip(r.classes, *r.rates[leading].errors.bounds(), strict=True)
            )
        ),
        percent=[*methods, *LIMITS],
    )
    page.file(
        "class_error_intervals",
        ["model", "method", "class", "error", *LIMITS],
        (
            [kind.upper(), method, *row]
            for kind, record in records.items()
            for method, rates in record.rates.items()
            for row in zip(record.classes, rates.errors.value, *rates.errors.bounds(), strict=True)
        ),
    )
    page.file(
        "confusions",
        ["model", "method", "true class", "chosen class", "rows", "weight"],
        (
            [kind.upper(), METHODS[method], names[j], names[k], c.counts[j, k], c.weights[j, k]]
            for kind, record in records.items()
            for names in [[*record.classes, "(undecided)"]]
            for method, c in record.confusions.items()
            for j, k in np.argwhere(c.counts)
        ),
    )


def _overall_table(page: Page, records: dict[Kind, Record], *, theory: bool) -> None:
    """`theory` needs the distance between the classes as measured, unshrunk and unselected."""
    rows: list[list[object]] = []
    for kind, record in records.items():
        name, model = kind.upper(), record.model
        for method, rates in record.rates.items():
            blended = record.bootstrap if method == ".632+" else None
            value = blended.error_632plus if blended else rates.overall
            low, high = rates.overall_bounds()
            rows.append([name, method, value, min(low, value), max(high, value)])
        if kind == "lda" and len(model.kept) == 2 and theory:
            rows.append([name, "normal theory", _normal_theory(page, record), None, None])
        guessing = guessing_risk(model.priors, model.costs)
        rows.append([name, "always guessing one class", guessing, None, None])
    costly = any(record.model.costs is not None for record in records.values())
    measure = "mean cost" if costly else "error"
    page.table(
        "overall_errors",
        f"The {measure} over the classes that each model has, mixed as the priors say. A model is "
        "of use only as far as it beats guessing.",
        ["model", "method", measure, *LIMITS],
        rows,
        percent=[] if costly else [measure, *LIMITS],
    )


def _normal_theory(page: Page, lda: Record) -> float:
    priors, costs = lda.model.priors, lda.model.costs
    errors = normal_theory_errors(lda.model.normals.separations[0, 1], priors, costs)
    loss = losses(2, costs)
    risk = float(priors @ (loss.diagonal() * (1 - errors) + loss[[0, 1], [1, 0]] * errors))
    page.summary["lda"]["normal_theory"] = risk
    misses = (
        f"{percent(e)} of {quoted(name)}" for e, name in zip(errors, lda.classes, strict=True)
    )
    page.say(
        f"If both classes were normal with one covariance, LDA would miss {' and '.join(misses)}."
    )
    return risk


def _suspects(page: Page, catalog: Manifest, study: Study, suspicion: Suspicion) -> None:
    if not (study.fits.models or study.fits.shells):
        page.note("No row can be judged an outlier, as no class has a normal fit to judge by.")
        return
    classes, (mislabelled, atypical) = catalog.classes, suspicion.counts
    page.summary["suspects"] = {"mislabelled": mislabelled, "atypical": atypical}
    shell, fitted = 1 - suspects.ATYPICAL_TYPICALITY, catalog.rows.fitted
    outliers = (
        f"Outliers make up {atypical.sum():,} of the {fitted:,} rows, where normal classes would "
        f"give {fitted * (1 - shell):,.1f}. Each lies outside the {level(shell)} shell of its "
        "class, as fitted without it."
    )
    if study.fits.models:
        page.say(
            f"{outliers} A posterior under {level(suspects.MISLABELLED_POSTERIOR)} for a row's own "
            f"class, which suggests a wrong label, occurs in {count(mislabelled.sum())}."
        )
    else:
        page.say(outliers)
        page.find(outliers)
    worst = suspicion.worst.sort(
        suspicion.worst["label"] != catalog.target, "place", maintain_order=True
    )
    if len(worst):
        page.table(
            "suspects",
            f"Rows to check, those of the target first: up to {LISTED} of a class "
            "for each reason. Typicality is the chance that a new member lies farther out.",
            [catalog.id, "class", "looks", "given to", "posterior of own class", "typicality"],
            (
                [
                    row["id"],
                    classes[row["label"]],
                    " and ".join(reason for reason in ("mislabelled", "atypical") if row[reason]),
                    classes[row["choice"]] if row["choice"] >= 0 else None,
                    row["posterior"],
                    row["typicality"],
                ]
                for row in worst.iter_rows(named=True)
            ),
            plain=[catalog.id],
        )
