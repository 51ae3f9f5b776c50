"""The chapter on selecting the target by a cut on a score, as particle physicists do."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from mvpipe import figures
from mvpipe.errors import listing
from mvpipe.stages import baselines, store
from mvpipe.stages.baselines import Wish
from mvpipe.stages.chapter import Page, writing
from mvpipe.stages.display import Display
from mvpipe.stages.phrases import level, number, percent
from mvpipe.stats.boxes import Baseline
from mvpipe.stats.curves import EDGES, Curve, Goal, Overtraining, ScoreCounts, WorkingPoint
from mvpipe.stats.exploration import separation
from mvpipe.stats.rows import Floats
from mvpipe.stats.study import Assessment, Study

NAMES = {"fisher": "Fisher", "lda": "LDA", "qda": "QDA"}
SCORES = {"fisher": "Fisher's F", "lda": "LDA log odds", "qda": "QDA log odds"}


def describe(
    *,
    manifest: Path,
    population: Path,
    study: Path,
    assessments: Sequence[Path],
    surveys: Sequence[Path],
    selection: dict[Goal, list[float]],
    formats: list[str],
    chapter: Path,
) -> None:
    show = Display(manifest, population)
    made: Study = store.load(study)
    assessment: Assessment = store.gather(assessments).assessment
    target = show.target
    with writing(chapter, "selection", f"Selecting {target}", formats) as page:
        page.summary.update(fisher=None, selection=None)
        if len(show.classes) < 2:
            return
        _fisher(page, show, made, store.gather(surveys).heights)
        curves = {name: Curve.of(counts) for name, counts in assessment.held_out.items()}
        if not curves:
            page.note(
                "There are no selection curves: no classifier has held-out scores for both sides."
            )
            return
        prior = made.recipe.priors[show.catalog.target]
        page.say(
            "A selection keeps the rows that score at or above a cut. Its efficiency is the share "
            f"of {target} that it keeps, and its purity is the share of {target} in what it keeps. "
            f"Purity depends on the mix, which the priors put at {percent(prior)} of the target. "
            "All scores are held out, from ten folds. The log odds of LDA and QDA are log(P/(1 − "
            "P)), where P is the posterior of the target."
        )
        wishes = [(goal, wanted) for goal, values in selection.items() for wanted in values]
        _scores(page, show, assessment, curves)
        points = _cuts(page, target, curves, wishes)
        _curves(page, curves, points, baselines.describe(page, show, made, curves, wishes))


def _fisher(page: Page, show: Display, study: Study, heights: Floats) -> None:
    target, axis = show.catalog.target, study.fits.fisher
    mixed = heights * study.mix[:, None, None]
    separations = separation(mixed[target], np.delete(mixed, target, axis=0).sum(axis=0))
    if len(show.features) > 1:
        page.figure(
            "feature_ranking",
            "How little the histograms of the target and the rest overlap in each feature alone: "
            "0 if they are alike and 1 if they are disjoint. With few rows, chance adds to this.",
            figures.ranking_bars(show.features, separations, "Separation"),
        )
    if axis is None:
        page.note(f"Fisher's discriminant is not estimable. {study.fits.reasons['fisher']}")
        return
    features = show.names(axis.columns)
    page.summary["fisher"] = {
        "features": features,
        "coefficients": axis.coefficients,
        "offset": axis.offset,
    }
    rows = list(
        zip(features, axis.coefficients, axis.power, separations[axis.columns], strict=True)
    )
    page.table(
        "fisher",
        "Fisher's F is the offset plus each feature times its coefficient, and is 0 midway between "
        "the target and the rest. Power is the squared difference of their means over the sum of "
        f"their variances; for F it is {number(axis.separation)}.",
        ["feature", "coefficient", "power", "separation"],
        [("(offset)", axis.offset, None, None), *sorted(rows, key=lambda row: -round(row[3], 9))],
        precise=["coefficient"],
    )


def _scores(page: Page, show: Display, assessment: Assessment, curves: dict[str, Curve]) -> None:
    panels, checks = [], {}
    for name, curve in curves.items():
        training, held_out = assessment.training[name], assessment.held_out[name]
        edges = _edges(training + held_out, max(curve.sizes))
        heights, errors = held_out.histogram(edges)
        panels.append(
            figures.Scores(
                NAMES[name], edges, training.histogram(edges)[0], heights, errors, SCORES[name]
            )
        )
        checks[name] = Overtraining.of(training, held_out)
    page.figure(
        "score_distributions",
        "Scores of the target and the rest, in training (filled) and held out (points). Where the "
        "points follow the filled shapes, the classifier is not overtrained. The first and "
        "last bins also hold the scores beyond them, where no cut would fall.",
        figures.score_distributions(panels, show.palette),
    )
    page.table(
        "overtraining",
        "The area under the ROC curve (AUC) is the chance that a row of the target outscores one "
        "of the rest. The last columns are Kolmogorov's distances between training and held-out "
        "scores.",
        [
            "classifier",
            "held-out AUC",
            "its error",
            "training AUC",
            "overtrained",
            "distance, target",
            "distance, rest",
        ],
        (
            [
                NAMES[name],
                c.held_out_auc,
                c.auc_error,
                c.training_auc,
                "yes" if c.overtrained else "no",
                *c.distances,
            ]
            for name, c in checks.items()
        ),
    )
    page.summary["selection"] = {
        name: {"auc": curve.auc, "cuts": []} for name, curve in curves.items()
    }
    if over := [name for name, check in checks.items() if check.overtrained]:
        worst = max(over, key=lambda name: checks[name].training_auc - checks[name].held_out_auc)
        who = " and ".join(filter(None, [listing(NAMES[n] for n in over[:-1]), NAMES[over[-1]]]))
        verb, whose = ("are", f"{NAMES[worst]}'s") if len(over) > 1 else ("is", "its")
        page.distrust(
            f"{who} {verb} overtrained: {whose} AUC is "
            f"{checks[worst].training_auc:.3f} on the rows that it was fitted to, and "
            f"{checks[worst].held_out_auc:.3f} on others."
        )


def _edges(counts: ScoreCounts, rows: float) -> Floats:
    """Even bins over both distributions, or over what lies near the narrower one."""
    curve, (low, high) = Curve.of(counts), EDGES[counts.span()]
    middles = [
        curve.cuts[np.maximum.accumulate(share).searchsorted([0.9, 0.1])].clip(low, high)
        for share in (curve.efficiency, curve.rest_efficiency)
    ]
    start, stop = min(middles, key=np.ptp)
    reach = 3 * (stop - start) + 5
    bins = int(np.clip(2 * np.sqrt(rows), 15, 50))
    return np.linspace(max(low, start - reach), min(high, stop + reach), bins + 1)


def _cuts(
    page: Page, target: str, curves: dict[str, Curve], wishes: list[Wish]
) -> list[tuple[str, Wish, WorkingPoint]]:
    rows, marks = [], []
    for goal, wanted in wishes:
        sure = {}
        for name, curve in curves.items():
            for surely in (False, True):
                point = curve.cut_for(goal, wanted, surely=surely)
                row = [
                    f"{goal} {level(wanted)}",
                    NAMES[name],
                    "with confidence" if surely else "on average",
                ]
                if point is None or not np.isfinite(point.cut):
                    rows.append([*row, "out of reach", *[None] * 6, curve.prior])
                    continue
                efficiency, purity = (
                    (point.efficiency, *point.efficiency_interval),
                    (point.purity, *point.purity_interval),
                )
                rows.append([*row, point.cut, *efficiency, *purity, curve.prior])
                wish = {"goal": goal, "wanted": wanted, "confident": surely}
                page.summary["selection"][name]["cuts"].append(wish | asdict(point))
                if surely:
                    sure[name] = point
                else:
                    marks.append((name, (goal, wanted), point))
        if sure:
            name = max(
                sure, key=lambda n: sure[n].efficiency if goal == "purity" else sure[n].purity
            )
            page.say(
                f"The best cut that holds {level(wanted)} {goal} with 95% confidence is "
                f"{SCORES[name]} ≥ {number(sure[name].cut)}. It keeps "
                f"{percent(sure[name].efficiency)} of {target} at a purity of "
                f"{percent(sure[name].purity)}."
            )
        else:
            page.say(f"No cut holds {level(wanted)} {goal} with 95% confidence.")
    shares = [
        "efficiency",
        "eff. low",
        "eff. high",
        "purity",
        "pur. low",
        "pur. high",
        "assumed mix",
    ]
    page.table(
        "cuts",
        "Cuts for each goal, with 95% intervals. A cut that meets its goal on average misses it on "
        "new rows half the time; one that meets it with confidence misses it one time in twenty.",
        ["goal", "classifier", "met", "cut", *shares],
        rows,
        percent=shares,
        precise=["cut"],
    )
    return marks


def _curves(
    page: Page,
    curves: dict[str, Curve],
    points: list[tuple[str, Wish, WorkingPoint]],
    plain_cuts: dict[tuple[str, Wish], Baseline],
) -> None:
    prior = next(iter(curves.values())).prior
    marks = [
        figures.Mark("working point", p.efficiency, p.purity, NAMES[name]) for name, _, p in points
    ]
    marks += [figures.Mark(name, b.efficiency, b.purity) for (name, _), b in plain_cuts.items()]
    roc = {
        NAMES[n]: (np.append(0, c.rest_efficiency), np.append(0, c.efficiency))
        for n, c in curves.items()
    }
    purity = {NAMES[name]: (curve.efficiency, curve.purity) for name, curve in curves.items()}
    panels = [
        figures.TradeOff(
            "Share of the rest kept",
            "Efficiency",
            roc,
            title="ROC",
            chance=(0, 1),
            log_x=prior < 0.05,
        ),
        figures.TradeOff(
            "Efficiency", "Purity", purity, marks, "Purity and efficiency", chance=(prior, prior)
        ),
    ]
    page.figure(
        "selection_curves",
        "What every cut achieves on held-out scores; the higher curve is the better classifier. "
        "Marks are the cuts that meet the goals on average, and the baselines.",
        figures.trade_offs(panels),
    )
    rows = (
        [NAMES[name], *row]
        for name, c in curves.items()
        for row in np.column_stack([c.cuts, c.efficiency, c.rest_efficiency, c.purity])[
            :: 1 + len(c.cuts) // 2000
        ].tolist()
    )
    page.file(
        "selection_curves",
        ["classifier", "cut", "efficiency", "share of the rest kept", "purity"],
        rows,
    )
