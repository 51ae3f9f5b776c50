"""Finding a model's columns in a new table, and checking that they are what it was fitted to."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from mvpipe.catalog.expressions import apply_derive, raw_columns, steps_behind
from mvpipe.catalog.features import Features
from mvpipe.catalog.formats.cells import tidy, tidy_dtype
from mvpipe.catalog.gathering import MAX_MAGNITUDE
from mvpipe.catalog.ids import exact
from mvpipe.catalog.names import find, resolve, unused
from mvpipe.catalog.parts import batch_rows
from mvpipe.catalog.source import Column
from mvpipe.catalog.units import same_unit
from mvpipe.errors import MvpipeError, listing, suggest
from mvpipe.model.document import Document


@dataclass(frozen=True)
class Intake:
    """How one table feeds a model. `where` names the table in messages.

    inputs, id_inputs: the table's name for each raw column behind the features, and behind the id.
    id: the name of the output's first column, which numbers the rows if there are no `id_inputs`.
    """

    document: Document
    features: Features
    where: str
    inputs: dict[str, str]
    id_inputs: dict[str, str]
    id: str

    @classmethod
    def of(cls, document: Document, features: Features, columns: Sequence[str], where: str) -> Self:
        def found(names: Sequence[str]) -> dict[str, str]:
            # Where the model has both b and B, neither may stand in for the other.
            spare = [column for column in columns if column not in names]
            matches = {n: n if n in columns else find(n, spare, where) for n in names}
            taken = list(matches.values())
            return {
                n: column for n, column in matches.items() if column and taken.count(column) < 2
            }

        inputs = found(list(document.inputs))
        if absent := [name for name in document.inputs if name not in inputs]:
            hint = suggest(
                absent[0], [column for column in columns if column not in inputs.values()]
            )
            raise MvpipeError(
                f'{where} has no column "{absent[0]}". {hint if "?" in hint else ""}'.rstrip()
                + f"\nThe model needs {listing(document.inputs, 30)}, "
                f"and it has {listing(columns, 30) or 'none'}."
            )
        behind = raw_columns([document.id], document.derive) if document.id else []
        if not document.id or len(id_inputs := found(behind)) < len(behind):
            return cls(document, features, where, inputs, {}, unused("row", columns))
        return cls(document, features, where, inputs, id_inputs, document.id)

    @property
    def columns(self) -> list[str]:
        """Those of the table's columns that are read."""
        return list(dict.fromkeys([*self.id_inputs.values(), *self.inputs.values()]))

    def check_units(self, columns: Sequence[Column]) -> None:
        """A column that states no unit, here or when the model was fitted, is taken on trust."""
        units = {column.name: column.unit for column in columns}
        for name, fitted in self.features.units.items():
            if (unit := units[self.inputs[name]]) and not same_unit(unit, fitted):
                raise MvpipeError(
                    f"{self.where}: {self.inputs[name]} is in {unit}, but the model was fitted to "
                    f"values in {fitted}. Convert the column."
                )

    def without_placeholders(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table in memory as a file is read: null for NaN and for the model's `missing`."""
        columns = []
        for name in self.columns:
            cells = table[name]
            if cells.dtype.is_nested() or cells.dtype == pl.Object:
                raise MvpipeError(f"{self.where}: {name} does not hold one value in each row.")
            columns.append(tidy(cells, tidy_dtype(cells.dtype), self.document.missing)[0])
        return pl.DataFrame(columns or None, height=len(table))

    def blocks(self, table: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
        """One or more slices that are safe to score at once, with the count of rows before each."""
        p = len(self.features.names)
        noise = p * p if self.features.uncertainties else 0
        size = batch_rows(p + noise + 3 * len(self.document.classes))
        return ((at, table.slice(at, size)) for at in range(0, len(table) or 1, size))

    def ids(self, table: pl.DataFrame, start: int = 0) -> pl.Series:
        if not self.id_inputs:
            return pl.int_range(start + 1, start + len(table) + 1, eager=True).alias(self.id)
        table = self._derive(table, self.id_inputs, [self.id])
        return exact(table[resolve(self.id, table.columns, "id")])[0].alias(self.id)

    def derived(self, table: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
        """The features and their errors as numbers, and the first fault of each row or null."""
        features = self.features
        table = self._derive(table, self.inputs, features.columns)
        limits = (
            dict.fromkeys(features.names, (-MAX_MAGNITUDE, MAX_MAGNITUDE, "a measurement"))
            | dict.fromkeys(features.uncertainties.values(), (0, MAX_MAGNITUDE, "an uncertainty"))
            | {column: (-1, 1, "a correlation") for *_, column in features.correlations}
        )
        columns, faults = [], no_faults(len(table))
        for name, (low, high, what) in limits.items():
            cells = table[name].alias("")
            if name in features.derive and cells.dtype.is_float():
                # The run's `where` may have kept out the rows that give 1/0 or the log of 0.
                cells = cells.set(cells.is_infinite().fill_null(False), None)
            values = cells.cast(pl.Float64, strict=False)
            if cells.dtype.is_temporal():
                raise MvpipeError(f"{self.where}: {name} holds dates or times, not numbers.")
            extremes: Any = values.min(), values.max()
            within = extremes[0] is None or (low <= extremes[0] and extremes[1] <= high)
            if not within or values.null_count() > cells.null_count():
                fine = cells.is_null() | values.is_nan() | values.is_between(low, high)
                rows = (~fine.fill_null(False) & faults.is_null()).arg_true()
                found = f'column {name}: "' + cells[rows].cast(pl.String) + f'" cannot be {what}'
                faults.scatter(rows, found)
            columns.append(values.alias(name))
        return pl.DataFrame(columns or None, height=len(table)), faults

    def _derive(
        self, table: pl.DataFrame, inputs: dict[str, str], wanted: list[str]
    ) -> pl.DataFrame:
        raw = [table[column].alias(name) for name, column in inputs.items()]
        table = pl.DataFrame(raw or None, height=len(table))
        steps = steps_behind(wanted, self.document.derive)
        try:
            return apply_derive(table, steps)
        except MvpipeError as error:
            # Ids are read as text, to keep their digits, yet an expression may compute with them.
            ids = table.get_column(self.id, default=pl.Series())
            if ids.dtype != pl.String or (numbers := ids.cast(pl.Int128, strict=False)).has_nulls():
                raise MvpipeError(f"{self.where}: {error}") from None
            return apply_derive(table.with_columns(numbers), steps)


def no_faults(rows: int) -> pl.Series:
    return pl.Series([None], dtype=pl.String).new_from_index(0, rows)


def as_frame(table: Any, intake: Callable[[Sequence[str]], Intake]) -> pl.DataFrame:
    """A polars frame, from one of pandas or from a mapping of columns to values."""
    pandas = sys.modules.get("pandas")
    if isinstance(table, pl.DataFrame):
        return table
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    try:
        if isinstance(table, Mapping) or (pandas and isinstance(table, pandas.Series)):
            return pl.DataFrame(dict(table), strict=False)
        if pandas and isinstance(table, pandas.DataFrame):
            named = [name for name in table.index.names if name and name not in table.columns]
            table = (table.reset_index(named) if named else table).rename(columns=str)
            # Other columns may hold objects that polars cannot convert.
            return pl.from_pandas(table[intake(list(table.columns)).columns])
    except MvpipeError:
        raise
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise MvpipeError(f"The table cannot be read: {str(error).splitlines()[0]}") from None
    raise MvpipeError(
        f"predict takes a polars or pandas DataFrame, or a mapping of column to value, and not a "
        f"{type(table).__name__}. Read a file with mvpipe.read_catalog."
    )
