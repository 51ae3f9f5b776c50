"""Scores as the columns of a table, the same in a run's scores and in `predict`."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from mvpipe.catalog.names import unused
from mvpipe.stats.rows import Floats, Ints
from mvpipe.stats.scores import Scores
from mvpipe.stats.typicality import Shells


def score_columns(scores: Scores, shells: Shells | None, classes: Sequence[str]) -> list[pl.Series]:
    """Null stands for no answer: in a row with no features, and for a class with no fit."""
    verdicts = scores.verdicts
    measures = next((verdict.measures for verdict in verdicts.values()), scores.shell_measures)
    if measures is None:
        return []
    rows = measures.distance_squared.shape[1]
    used = np.broadcast_to(measures.features_used, rows).astype(np.int16)
    featured = all(len(verdict.model.columns) for verdict in verdicts.values())
    answered = pl.Series(used > 0) if featured and not used.all() else None

    def by_class(prefix: str, kept: Sequence[int], values: Sequence[Floats]) -> Iterator[pl.Series]:
        known, blank = dict(zip(kept, values, strict=True)), pl.Series([None], dtype=pl.Float64)
        for k, name in enumerate(classes):
            column = pl.Series(known[k]) if k in known else blank.new_from_index(0, rows)
            column = column if answered is None else column.zip_with(answered, blank)
            yield column.alias(f"{prefix}_{name}")

    columns = [pl.Series("features_used", used)]
    for kind, verdict in verdicts.items():
        kept = verdict.model.kept.tolist()
        columns.append(class_series(f"{kind}_class", verdict.choice, classes))
        columns += by_class(f"{kind}_log_posterior", kept, [*verdict.decision.log_posterior])
        columns += by_class(f"{kind}_distance_squared", kept, [*verdict.measures.distance_squared])
    if shells is None or scores.shell_measures is None:
        return [*columns, *by_class("typicality", [], [])]
    typical = [shells.typicality(scores.shell_measures, k) for k in range(len(shells.kept))]
    return [*columns, *by_class("typicality", shells.kept.tolist(), typical)]


def class_series(name: str, choice: Ints, classes: Sequence[str]) -> pl.Series:
    """The names of the chosen classes, with null for -1."""
    names = pl.Series([None, *classes], dtype=pl.Enum(classes))
    return names.gather(np.add(choice, 1, dtype=np.int32).view(np.uint32)).alias(name)


def beside(user_columns: pl.DataFrame, ours: Sequence[pl.Series]) -> pl.DataFrame:
    """The user's columns, then ours, with an underscore after any name that the user has too."""
    theirs = {name.casefold() for name in user_columns.columns}
    taken = [*user_columns.columns, *(column.name for column in ours)]
    columns = user_columns.get_columns()
    for column in ours:
        if column.name.casefold() in theirs:
            column = column.alias(unused(column.name, taken))
            taken.append(column.name)
        columns.append(column)
    return pl.DataFrame(columns)
