"""Selecting one class by cutting on a discriminant, as particle physicists do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np

from mvpipe.analyses.fitting import Fitting, Options
from mvpipe.analyses.printing import table
from mvpipe.errors import MvpipeError, NotEstimableError
from mvpipe.stats.boxes import Baseline, Baselines
from mvpipe.stats.curves import Curve, Goal, Overtraining, ScoreCounts, WorkingPoint
from mvpipe.stats.exploration import histogram_edges, histograms, separation
from mvpipe.stats.rows import Rows
from mvpipe.stats.sample import weighted_to
from mvpipe.stats.study import Study
from mvpipe.stats.training import Fits


@dataclass(frozen=True)
class Cuts:
    """Ways to reach one goal; None where it is out of reach.

    tuned: by classifier, the cut that reaches it on these rows. sure: with 95% confidence.
    window, box: the best range of one feature, and of all of them.
    """

    tuned: dict[str, WorkingPoint | None]
    sure: dict[str, WorkingPoint | None]
    window: Baseline | None
    box: Baseline | None


@dataclass(frozen=True, repr=False, eq=False)
class Selection:
    """Mappings by classifier have those of "fisher", "lda" and "qda" that could be fitted.

    training, held_out: the distributions of scores. LDA and QDA score the target's log odds.
    curves: from the held-out scores.
    ranking: the separation of each feature alone, from 0 to 1, best first.
    cuts: by goal, such as ("purity", 0.95).
    """

    target: str
    fits: Fits
    training: dict[str, ScoreCounts]
    held_out: dict[str, ScoreCounts]
    curves: dict[str, Curve]
    overtraining: dict[str, Overtraining]
    ranking: dict[str, float]
    cuts: dict[tuple[Goal, float], Cuts]

    def __repr__(self) -> str:
        prior = next(iter(self.curves.values())).prior
        checks = (
            [name, o.held_out_auc, o.auc_error, o.training_auc, "yes" if o.overtrained else "no"]
            for name, o in self.overtraining.items()
        )
        blocks = [
            f"Selecting {self.target}, taken to be {100 * prior:.3g}% of all rows",
            table(["Classifier", "AUC", "error", "in training", "overtrained"], checks),
            *(_cut_table(*goal, cuts) for goal, cuts in self.cuts.items()),
            table(["Feature", "separation"], self.ranking.items()),
        ]
        return "\n\n".join([*blocks, *dict.fromkeys(self.fits.reasons.values())])


def selection(
    X: Any,
    y: Any,
    *,
    target: object = None,
    purity: float | Sequence[float] = 0.95,
    efficiency: float | Sequence[float] = 0.95,
    sample_weight: Any = None,
    **options: Unpack[Options],
) -> Selection:
    """Curves, cuts and baselines for the `target` class against the rest, from ten folds."""
    goals = [*_goals("purity", purity), *_goals("efficiency", efficiency)]
    fitting = Fitting.of(X, y, sample_weight, target=target, **options)
    data, recipe, chosen = fitting.data, fitting.recipe, fitting.data.target(target)
    training = fitting.training()
    study = Study.of(recipe, training, chosen)
    if not study.selectors:
        few = f'Class "{data.names[chosen]}" has too few rows to hold any out.'
        raise NotEstimableError(study.fits.reasons.get("fisher", few))
    assessment = data.summarise(lambda rows: study.examine(rows).assessment)
    seen, held_out = assessment.training, assessment.held_out
    curves = {name: Curve.of(counts) for name, counts in held_out.items()}
    baselines = Baselines(weighted_to(training.sample, recipe.priors), chosen, fitting.seed)
    cuts = {
        goal: Cuts(
            {name: curve.cut_for(*goal) for name, curve in curves.items()},
            {name: curve.cut_for(*goal, surely=True) for name, curve in curves.items()},
            baselines.window(*goal),
            baselines.box(*goal),
        )
        for goal in goals
    }
    overtraining = {name: Overtraining.of(seen[name], held_out[name]) for name in held_out}
    ranking = _ranking(fitting, training.sample, chosen, study)
    return Selection(
        data.names[chosen], study.fits, seen, held_out, curves, overtraining, ranking, cuts
    )


def _goals(goal: Goal, wanted: float | Sequence[float]) -> list[tuple[Goal, float]]:
    shares = np.array(wanted, float, ndmin=1)
    if not ((shares > 0) & (shares < 1)).all():
        raise MvpipeError(f"{goal}: give shares between 0 and 1, such as 0.95, not {wanted}.")
    return [(goal, share) for share in shares.tolist()]


def _ranking(fitting: Fitting, sample: Rows, target: int, study: Study) -> dict[str, float]:
    data, classes = fitting.data, len(study.mix)
    count = partial(histograms, edges=histogram_edges(sample, classes), classes=classes)
    heights = data.summarise(count) * study.mix[:, None, None]
    values = separation(heights[target], np.delete(heights, target, axis=0).sum(axis=0))
    return {data.features[j]: float(values[j]) for j in np.argsort(-values, kind="stable")}


def _cut_table(goal: Goal, wanted: float, cuts: Cuts) -> str:
    ways: dict[str, WorkingPoint | Baseline | None] = {}
    for name in cuts.tuned:
        ways |= {name: cuts.tuned[name], f"{name}, surely": cuts.sure[name]}
    ways |= {"best window": cuts.window, "box of cuts": cuts.box}
    columns = "cut", "efficiency", "purity"
    lines = ([name, *(getattr(way, c, None) for c in columns)] for name, way in ways.items())
    return table([f"For {goal} {wanted:g}", *columns], lines)
