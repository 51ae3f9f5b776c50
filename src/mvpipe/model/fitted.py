"""A fitted discriminant, with all that it takes to get from a raw table to its scores."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from mvpipe.catalog.expressions import raw_columns, steps_behind
from mvpipe.catalog.features import Angle, Features
from mvpipe.catalog.manifest import Manifest
from mvpipe.catalog.names import resolve
from mvpipe.errors import MvpipeError
from mvpipe.model.columns import beside, score_columns
from mvpipe.model.document import ClassNormals, Document
from mvpipe.model.inputs import Intake, as_frame
from mvpipe.stats.discriminant import ClassModel, Discriminant, Kind
from mvpipe.stats.normals import Normals
from mvpipe.stats.passes import each
from mvpipe.stats.rows import Ints, Rows
from mvpipe.stats.scores import Scores
from mvpipe.stats.typicality import Shells

if TYPE_CHECKING:
    from mvpipe.stats.training import Fits


@dataclass(frozen=True)
class Model:
    """It is always built from its document, so it scores alike before saving and after loading."""

    document: Document = field(repr=False)

    @classmethod
    def of(cls, kind: Kind, fits: "Fits", manifest: Manifest) -> Self:
        """The model keeps only the features that the fit selected, and the columns behind them."""
        model, shells, offered = fits.models[kind], fits.shells, manifest.features
        names = [offered.names[i] for i in model.columns]
        errors = {name: column for name, column in offered.uncertainties.items() if name in names}
        pairs = tuple(pair for pair in offered.correlations if set(pair[:2]) <= set(names))
        needed = Features(tuple(names), uncertainties=errors, correlations=pairs).columns
        columns = [column.name for column in manifest.columns]
        id = manifest.id if manifest.id in columns else None
        derive = manifest.derive
        raw = [resolve(name, columns, "derive") for name in raw_columns(needed, derive)]

        def normals(fit: ClassModel) -> dict[str, Any]:
            return {
                "classes": [manifest.classes[k] for k in fit.kept],
                "means": fit.normals.means.tolist(),
                "covariances": fit.normals.covariances.tolist(),
            }

        costs = None if model.costs is None else model.costs.tolist()
        values = {
            "kind": kind,
            "classes": manifest.classes,
            "target": manifest.classes[manifest.target],
            "id": id,
            "inputs": {
                name: {
                    "unit": offered.units.get(name),
                    "range": None if name in derive else manifest.extremes.get(name),
                }
                for name in raw
            },
            "missing": manifest.missing,
            "where": manifest.where,
            "derive": steps_behind([*needed, *filter(None, [id])], derive),
            "features": names,
            "angles": {name: asdict(cut) for name, cut in offered.angles.items() if name in names},
            "uncertainties": errors,
            "correlations": pairs,
            "discriminant": normals(model) | {"priors": model.priors.tolist(), "costs": costs},
            "shells": shells and normals(shells) | {"sizes": shells.sizes.tolist()},
        }
        return cls(Document.model_validate(values))

    def __repr__(self) -> str:
        return f"Model({self.kind}, classes={self.classes}, features={self.features.names})"

    def save(self, path: str | os.PathLike[str]) -> None:
        self.document.write(Path(path))

    @property
    def kind(self) -> Kind:
        return self.document.kind

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.document.classes)

    @property
    def target(self) -> str:
        return self.document.target

    @cached_property
    def features(self) -> Features:
        saved = self.document
        return Features(
            tuple(saved.features),
            saved.derive,
            {name: column.unit for name, column in saved.inputs.items() if column.unit},
            {name: Angle(angle.period, angle.cut) for name, angle in saved.angles.items()},
            saved.uncertainties,
            tuple(saved.correlations),
        )

    @cached_property
    def discriminant(self) -> Discriminant:
        saved = self.document.discriminant
        costs = None if saved.costs is None else np.array(saved.costs)
        return Discriminant(*self._normals(saved), np.array(saved.priors), costs)

    @cached_property
    def shells(self) -> Shells | None:
        saved = self.document.shells
        return None if saved is None else Shells(*self._normals(saved), np.array(saved.sizes))

    def predict(self, table: Any, *, where: str = "The table") -> pl.DataFrame:
        """Scores of a polars or pandas frame of raw columns, or of a mapping that is one row.

        The first column is the id or, where the table has none, the number of the row. `where`
        names the table in error messages.
        """
        frame = as_frame(table, self.intake)
        intake = self.intake(frame.columns, where)
        frame = intake.without_placeholders(frame)
        scores = each(lambda block: self.score(intake, *block), intake.blocks(frame))
        return beside(intake.ids(frame).to_frame(), pl.concat(scores).get_columns())

    def intake(self, columns: Sequence[str], where: str = "The table") -> Intake:
        return Intake.of(self.document, self.features, columns, where)

    def score(
        self, intake: Intake, start: int, block: pl.DataFrame, unread: pl.Series | None = None
    ) -> pl.DataFrame:
        """The scores alone of raw rows, which follow `start` others. An invalid row is an error.

        Given the faults that reading found (`unread`), such a row instead has no scores, and a
        last column says why.
        """
        table, faults = intake.derived(block)
        reasons = []
        if unread is not None:
            reasons.append(unread.zip_with(unread.is_not_null(), faults).alias("invalid"))
            table = table.with_columns(pl.when(reasons[0].is_null()).then(pl.all()).name.keep())
        elif faults.count():
            row = faults.is_not_null().arg_true()[0]
            raise MvpipeError(
                f"{intake.where}, row {start + row + 1}, {faults[row]}.\n"
                "Fix it or, if it stands for a gap, list it as missing."
            )
        rows = Rows.unlabelled(self.features.values(table), self.features.noise(table))
        scores = Scores.of({self.kind: self.discriminant}, self.shells, rows)
        return pl.DataFrame([*score_columns(scores, self.shells, self.classes), *reasons])

    def _normals(self, saved: ClassNormals) -> tuple[Normals, Ints, Ints]:
        p = len(self.features.names)
        covariances = np.reshape(saved.covariances, (len(saved.covariances), p, p))
        kept = np.array([self.classes.index(name) for name in saved.classes])
        return Normals(np.array(saved.means), covariances), kept, np.arange(p)


def load_model(path: str | os.PathLike[str]) -> Model:
    """The model in an lda.json or qda.json."""
    return Model(Document.read(Path(path).expanduser()))
