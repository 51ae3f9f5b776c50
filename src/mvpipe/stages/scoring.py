"""The second pass: a score for every row, and every error count but the bootstrap's."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from mvpipe.catalog.manifest import Manifest
from mvpipe.model.columns import beside, class_series, score_columns
from mvpipe.stages import store
from mvpipe.stages.blocks import Block, named_blocks
from mvpipe.stages.tables import write_frames
from mvpipe.stats.passes import Additive, each, merge
from mvpipe.stats.rows import Ints
from mvpipe.stats.study import Assessment, Examination, Study
from mvpipe.stats.suspects import suspects

# Of each class, so many of the worst rows are listed for each kind of suspicion.
LISTED = 50


@dataclass(frozen=True)
class Suspicion:
    """(2, K) counts of rows that look wrongly labelled and atypical, and the worst of them."""

    counts: Ints
    worst: pl.DataFrame

    @classmethod
    def of(cls, examination: Examination, block: Block, classes: int) -> Self:
        found, label = suspects(examination, block.rows), block.rows.label
        flags = found.mislabelled, found.atypical
        at = np.flatnonzero(found.mislabelled | found.atypical)
        columns = {
            "id": block.table.to_series(0).gather(at),
            "label": label[at],
            "choice": found.choice[at].astype(int),
            "posterior": found.posterior[at],
            "typicality": found.typicality[at],
            "mislabelled": found.mislabelled[at],
            "atypical": found.atypical[at],
        }
        counts = np.array([np.bincount(label[flag], minlength=classes) for flag in flags])
        return cls(counts, _worst(pl.DataFrame(columns, nan_to_null=True)))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.counts + other.counts, _worst(pl.concat([self.worst, other.worst])))


@dataclass(frozen=True)
class Findings(Additive):
    assessment: Assessment
    suspicion: Suspicion


def score(
    *, manifest: Path, part: Path, shard: int, study: Path, scores: Path, assessment: Path
) -> None:
    catalog: Manifest = store.load(manifest)
    made: Study = store.load(study)
    findings = None

    def examine(block: Block) -> tuple[pl.DataFrame, Findings]:
        examination = made.examine(block.rows)
        suspicion = Suspicion.of(examination, block, len(catalog.classes))
        return _table(made, block, examination), Findings(examination.assessment, suspicion)

    def tables() -> Iterator[pl.DataFrame]:
        nonlocal findings
        for table, found in each(examine, named_blocks(catalog, shard, part)):
            findings = merge([findings, found])
            yield table

    write_frames(tables(), scores)
    store.save(findings, assessment)


def _table(study: Study, block: Block, examination: Examination) -> pl.DataFrame:
    classes = study.recipe.classes
    columns = [class_series("true_class", block.classes, classes)]
    columns += score_columns(examination.scores, study.fits.shells, classes)
    for kind, trial in examination.trials.items():
        choice = trial.choice if study.closed_form else np.full(len(block.rows), -1)
        after = [column.name for column in columns].index(f"{kind}_class")
        columns.insert(after + 1, class_series(f"{kind}_loo_class", choice, classes))
    columns.append(pl.Series("loo_typicality", examination.typicality, nan_to_null=True))
    return beside(block.table, columns)


def _worst(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows to list, each with its `place` among the worst of its class."""
    places = (
        pl.when(flag).then(measure).rank("ordinal").over("label")
        for flag, measure in (("mislabelled", "posterior"), ("atypical", "typicality"))
    )
    return rows.with_columns(place=pl.min_horizontal(places)).filter(pl.col("place") <= LISTED)
