"""Rows that seem to belong to a class that they are not in, or not to the one that they are."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from mvpipe.analyses.fitting import Fitting, Options
from mvpipe.analyses.printing import leading
from mvpipe.errors import MvpipeError, NotEstimableError, listing, suggest
from mvpipe.stats import suspects as judging
from mvpipe.stats.bootstrap import Resampling
from mvpipe.stats.halo import RULES, HaloRules, Rule
from mvpipe.stats.rows import Flags, Floats, Ints, Rows
from mvpipe.stats.scores import Scores
from mvpipe.stats.study import Study, has_closed_form
from mvpipe.stats.training import Fits


@dataclass(frozen=True, repr=False, eq=False)
class Halo:
    """Arrays run over the candidates: nearest first, and incomplete rows last.

    rows: their places in X, from 0.
    distance_squared: from the target, under its own normal or, if it has none, a discriminant's.
    typicality: under the target's own normal; NaN if it has none.
    share: of the bootstrap replicates that keep each; NaN where there is no bootstrap.
    counts: how many rows each rule picks, for those that could be fitted.
    expected_by_chance: the rows that the other classes' normals put into the shell halo.
    expected_from_sideband: the same, judged by the rows that lie just outside the shell.
    """

    target: str
    rule: Rule
    rows: Ints
    distance_squared: Floats
    typicality: Floats
    share: Floats
    counts: dict[Rule, int]
    expected_by_chance: float | None
    expected_from_sideband: float | None

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        counts = listing(f"{rule} {count:,}" for rule, count in self.counts.items())
        lines = [f"Halo of {self.target} by the rule {self.rule}. Rows by each rule: {counts}."]
        if self.expected_by_chance is not None:
            lines.append(f"The shell would hold {self.expected_by_chance:,.1f} by chance.")
        if self.expected_from_sideband is not None:
            lines.append(f"The rows just outside it suggest {self.expected_from_sideband:,.0f}.")
        columns = self.rows, self.distance_squared, self.typicality, self.share
        return "\n".join([*lines, leading(["Row", "D²", "typicality", "bootstrap"], columns)])


@dataclass(frozen=True, repr=False, eq=False)
class SuspectRows:
    """Arrays run over the suspects, least probable first; `rows` are their places in X, from 0.

    label, choice: the row's own class, and the one that it is given (None if it cannot be).
    posterior, typicality: for its own class, from a fit that left it out.
    """

    rows: Ints
    label: NDArray[Any]
    choice: NDArray[Any]
    posterior: Floats
    typicality: Floats
    mislabelled: Flags
    atypical: Flags

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        columns = self.rows, self.label, self.choice, self.posterior, self.typicality
        body = leading(["Row", "label", "looks like", "posterior", "typicality"], columns)
        return f"{self.mislabelled.sum():,} mislabelled, {self.atypical.sum():,} atypical\n{body}"


def halo(
    X: Any,
    y: Any,
    *,
    target: object = None,
    rule: Rule = "shell",
    level: float = 0.999,
    replicates: int = 200,
    sample_weight: Any = None,
    **options: Unpack[Options],
) -> Halo:
    """Rows outside the `target` class that pass a rule for it. Labels may be None or NaN."""
    if rule not in RULES:
        raise MvpipeError(f'rule: there is no rule "{rule}". {suggest(rule, RULES)}')
    if not 0 < level < 1 or replicates < 0:
        raise MvpipeError("level must lie between 0 and 1, and replicates cannot be negative.")
    fitting = Fitting.of(X, y, sample_weight, target=target, **options)
    data, recipe, chosen = fitting.data, fitting.recipe, fitting.data.target(target)
    training = fitting.training(folded=False)
    fits = Fits.of(recipe, training.moments(0), None, columns=training.columns(recipe, 0))
    rules = HaloRules(fits, recipe, chosen, level)
    rules.model(rule)  # refuses a rule that cannot be fitted

    def search(rows: Rows) -> dict[Any, Any]:
        # A member with a gap is still one.
        rows = rows.where(data.given.label[rows.positions] != chosen)
        scores = Scores.of(fits.models, fits.shells, rows)
        passing = {name: rules.passes(name, scores) for name in rules.possible}
        sideband = rules.sideband(scores, passing["shell"]) if "shell" in passing else None
        return {name: [rows.positions[at]] for name, at in passing.items()} | {"band": sideband}

    found = data.summarise(search)
    sideband = found.pop("band")
    candidates = data.given[np.concatenate(found[rule])]
    scores = Scores.of(fits.models, fits.shells, candidates)
    distance = rules.distance_squared(scores)
    typicality, share = np.full((2, len(candidates)), np.nan)
    expected = None
    if fits.shells and scores.shell_measures and "shell" in found:
        typicality = fits.shells.typicality(scores.shell_measures, rules.place(fits.shells))
        if len(fits.shells.kept) > 1:
            outside = int((data.given.label != chosen).sum())
            expected = rules.expected_by_chance(data.moments.count, fitting.seed, outside=outside)
    if replicates and len(candidates) and has_closed_form(recipe, plain=training.plain):
        plan = Resampling(data.moments.mean, replicates, fitting.seed)
        chunks = (
            plan.moments(data.summarise(partial(plan.sums, chunk=chunk), plan.block_rows))
            for chunk in plan.chunks
        )
        shares = rules.poll(rule, chunks, partial(candidates.blocks, plan.block_rows))[0]
        share = share if shares is None else shares
    order = np.lexsort([distance, np.isnan(candidates.select(fits.columns).x).sum(axis=1)])
    columns = candidates.positions[order], distance[order], typicality[order], share[order]
    counts = {name: sum(map(len, parts)) for name, parts in found.items()}
    return Halo(
        data.names[chosen], rule, *columns, counts, expected, sideband and sideband.expected
    )


def suspects(
    X: Any, y: Any = None, *, sample_weight: Any = None, **options: Unpack[Options]
) -> SuspectRows:
    """Rows with a held-out posterior below 1%, or typicality below 0.1%, for their own class.

    With no `y`, these are the outliers of one normal fitted to all rows.
    """
    fitting = Fitting.of(X, y, sample_weight, **options)
    study = Study.of(fitting.recipe, fitting.training(), None)
    if not (study.fits.models or study.fits.shells):
        raise NotEstimableError(f"No class has a covariance. {study.fits.reasons['lda']}")

    def search(rows: Rows) -> list[list[NDArray[Any]]]:
        judged = judging.suspects(study.examine(rows), rows)
        columns = rows.positions, rows.label, judged.choice, judged.posterior, judged.typicality
        index = np.flatnonzero(judged.mislabelled | judged.atypical)
        return [[column[index] for column in (*columns, judged.mislabelled, judged.atypical)]]

    found = [np.concatenate(parts) for parts in zip(*fitting.data.summarise(search), strict=True)]
    order = np.lexsort([found[4], np.fmin(found[3], judging.MISLABELLED_POSTERIOR)])
    rows, label, choice, *measures = (column[order] for column in found)
    names = np.array([*fitting.data.classes.tolist(), None], object)
    return SuspectRows(rows, names[label], names[choice], *measures)
