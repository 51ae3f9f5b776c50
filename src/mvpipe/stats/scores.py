"""Scoring rows: the one route behind a run's scores, its halo, `predict` and the estimators."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mvpipe.stats.decision import Decision
from mvpipe.stats.discriminant import Discriminant, Kind
from mvpipe.stats.normals import Measures
from mvpipe.stats.rows import Ints, Rows
from mvpipe.stats.typicality import Shells


@dataclass(frozen=True)
class Verdict:
    """Rows as one discriminant sees them."""

    model: Discriminant
    measures: Measures
    decision: Decision

    @property
    def choice(self) -> Ints:
        """Among the classes of the analysis; -1 for a row that has none of the features."""
        choice = self.model.kept.take(self.decision.choice)
        if len(self.model.columns) and not self.measures.features_used.all():
            return np.where(self.measures.features_used == 0, -1, choice)
        return choice


@dataclass(frozen=True)
class Scores:
    verdicts: dict[Kind, Verdict]
    shell_measures: Measures | None

    @classmethod
    def of(cls, models: dict[Kind, Discriminant], shells: Shells | None, rows: Rows) -> Self:
        verdicts = {}
        for kind, model in models.items():
            measures = model.normals.measure(rows.select(model.columns))
            verdicts[kind] = Verdict(model, measures, model.decide(measures.log_density))
        if shells is None:
            return cls(verdicts, None)
        # By default QDA's normals are those of the shells.
        twins = (v.measures for v in verdicts.values() if v.model.normals.same_as(shells.normals))
        return cls(verdicts, next(twins, None) or shells.measure(rows))
