"""One shard, from raw chunks to a validated Parquet part."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from mvpipe.catalog.ids import exact, integer_types
from mvpipe.catalog.labels import check_class_count, read_labels
from mvpipe.catalog.members import ROUNDED
from mvpipe.catalog.names import col, unused
from mvpipe.catalog.parts import batch_rows
from mvpipe.catalog.planning import Piece, Plan
from mvpipe.catalog.reading import first_fault
from mvpipe.catalog.schema import Validator
from mvpipe.catalog.source import Chunk, Column
from mvpipe.catalog.streaming import pulled
from mvpipe.errors import MvpipeError
from mvpipe.stats.rows import Flags

LOCATED_AT_ONCE = 2_000_000  # cells of quarantined rows; finding their lines rereads the span


@dataclass
class Tally:
    """What one shard held. All but the first three fields describe the rows that were kept.

    classes: rows of each class, with None for the unlabelled.
    gaps, extremes: missing cells of each column; least and greatest value of each numeric one.
    id_types: the integer types that hold every id.
    matched: which of the listed members were seen, as packed bits.
    """

    read: int = 0
    filtered: int = 0
    invalid: int = 0
    classes: Counter[str | None] = field(default_factory=Counter)
    gaps: Counter[str] = field(default_factory=Counter)
    extremes: dict[str, tuple[float, float]] = field(default_factory=dict)
    id_types: list[pl.DataType] = field(default_factory=lambda: [pl.Int64(), pl.UInt64()])
    rounded_id: str | None = None
    matched: bytes = b""

    @property
    def rows(self) -> int:
        return self.read - self.filtered - self.invalid

    def widen(self, column: str, low: float, high: float) -> None:
        least, greatest = self.extremes.get(column, (low, high))
        self.extremes[column] = (min(low, least), max(high, greatest))


@dataclass(frozen=True)
class Sifted:
    """A chunk, split by fate. `start` counts the piece's earlier records.

    kept, rows: the valid rows that pass `where`, with derived columns, and their place in `raw`.
    faults: the first fault of each invalid row.
    """

    piece: Piece
    start: int
    raw: pl.DataFrame
    kept: pl.DataFrame
    rows: pl.Series
    faults: pl.DataFrame


def ingest_shard(
    plan: Plan, index: int, part: Path, progress: Callable[[int], None] = lambda rows: None
) -> Tally:
    """Write the valid rows of one shard to `part`, telling `progress` of each batch."""
    tally = Tally()
    columns = list(plan.columns)
    if plan.class_column:
        columns.append(Column(plan.class_column, pl.String()))
    if plan.row_column:
        columns.append(Column(plan.row_column, pl.Int64()))
    _write(_accepted(plan, index, tally, progress), columns, part)
    return tally


def invalid_rows(plan: Plan, tallies: Sequence[Tally]) -> Iterator[pl.DataFrame]:
    """The quarantined rows in order: file, place, column, value and reason, then their cells.

    The shards that had any are read again. The first frame is empty, so there is always a header.
    """
    cells = {column.name: column.dtype for column in plan.raw if not column.dtype.is_nested()}
    ours = [unused(name, cells) for name in ("file", "place", "column", "value", "reason")]
    yield pl.DataFrame(schema=dict.fromkeys(ours, pl.String()) | cells)

    def located(piece: Piece, held: list[tuple[pl.DataFrame, pl.DataFrame]]) -> pl.DataFrame:
        faults, rows = (pl.concat(frames) for frames in zip(*held, strict=True))
        places = pl.Series(piece.source.locate(piece.span, faults["row"].to_list()))
        why = faults.select(pl.lit(str(piece.source.path)).alias("file"), places, pl.exclude("row"))
        return why.rename(dict(zip(why.columns, ours, strict=True))).hstack(rows)

    for shard in (
        shard for shard, tally in zip(plan.shards, tallies, strict=True) if tally.invalid
    ):
        validator = Validator(plan.rules)
        for piece in shard:
            held, count = [], 0
            for chunk in (chunk for chunk in _sift(plan, piece, validator) if len(chunk.faults)):
                rows = chunk.raw.select(col(*cells))[chunk.faults["row"]]
                held.append((chunk.faults.with_columns(pl.col("row") + chunk.start), rows))
                count += len(rows)
                if count * (len(ours) + len(cells)) > LOCATED_AT_ONCE:
                    yield located(piece, held)
                    held, count = [], 0
            if held:
                yield located(piece, held)


def _sift(plan: Plan, piece: Piece, validator: Validator) -> Iterator[Sifted]:
    start = 0
    for chunk in piece.source.chunks(piece.span):
        raw = table = _conformed(plan, chunk)
        rows, faults = pl.int_range(len(raw), eager=True), chunk.faults
        if len(faults):
            table, rows = _filtered(table, rows, ~rows.is_in(faults["row"].implode()))
        for name, step in plan.steps.items():
            table = table.with_columns(step.expression.evaluate(step.inputs(table)).alias(name))
        if where := plan.where:
            table, rows = _filtered(table, rows, where.expression.holds(where.inputs(table)))
        if len(broken := validator.faults(table)):
            broken = broken.with_columns(row=rows.gather(broken["row"]))
            table, rows = _filtered(table, rows, ~rows.is_in(broken["row"].implode()))
            faults = pl.concat([faults, broken])
        if len(faults):
            faults = faults.unique("row", keep="first").sort("row")
        yield Sifted(piece, start, raw, table, rows, faults)
        start += len(raw)


def _filtered(
    table: pl.DataFrame, rows: pl.Series, keep: pl.Series
) -> tuple[pl.DataFrame, pl.Series]:
    return table.filter(keep), rows.filter(keep)


def _conformed(plan: Plan, chunk: Chunk) -> pl.DataFrame:
    return pl.DataFrame([chunk.frame[column.name].cast(column.dtype) for column in plan.raw])


def _accepted(
    plan: Plan, index: int, tally: Tally, progress: Callable[[int], None]
) -> Iterator[pl.DataFrame]:
    """The rows of the part, counted in `tally` as they go by."""
    validator = Validator(plan.rules)
    matched = np.zeros(len(plan.members.ids) if plan.members else 0, dtype=bool)
    for piece in plan.shards[index]:
        for chunk in _sift(plan, piece, validator):
            if len(chunk.faults) and not plan.quarantine:
                raise MvpipeError(_complaint(chunk))
            added = _id_and_class(plan, chunk, tally, matched)
            if plan.row_column:
                added.append((chunk.rows + (tally.read + 1)).alias(plan.row_column))
            table = chunk.kept.with_columns(added)
            tally.read += len(chunk.raw)
            tally.invalid += len(chunk.faults)
            tally.filtered += len(chunk.raw) - len(chunk.faults) - len(table)
            for values in table:
                tally.gaps[values.name] += values.null_count()
                if values.dtype.is_numeric() and values.null_count() < len(values):
                    tally.widen(values.name, float(values.min()), float(values.max()))  # type: ignore[arg-type]
            progress(len(chunk.raw))
            yield table
    tally.matched = np.packbits(matched).tobytes()


def _id_and_class(plan: Plan, chunk: Sifted, tally: Tally, matched: Flags) -> list[pl.Series]:
    table, added = chunk.kept, []
    if plan.id:
        ids, rounded = exact(table[plan.id])
        ids = ids.cast(next(column.dtype for column in plan.columns if column.name == plan.id))
        if rounded and plan.members:
            where = f"{chunk.piece.source.path}, column {plan.id}"
            raise MvpipeError(f"{where}: the id {rounded} {ROUNDED}")
        tally.rounded_id = tally.rounded_id or rounded
        if tally.id_types:
            tally.id_types = [dtype for dtype in integer_types(ids) if dtype in tally.id_types]
        added.append(ids.alias(plan.id))
    if plan.class_column:
        if plan.members:
            classes, found = plan.members.match(ids)
            matched[found.to_numpy()] = True
        elif plan.label:
            classes = read_labels(table, plan.label)
        else:
            classes = pl.repeat(chunk.piece.label, len(table), dtype=pl.String, eager=True)
        tally.classes.update(dict(classes.alias("class").value_counts().iter_rows()))
        check_class_count([name for name in tally.classes if name], plan.label)
        added.append(classes.alias(plan.class_column))
    return added


def _complaint(chunk: Sifted) -> str:
    _, column, _, reason = chunk.faults.row(0)
    fault = first_fault(chunk.piece.source, chunk.piece.span, chunk.start, chunk.faults)
    if column is None:
        return f"{fault}\nFix the row, or set on_invalid: quarantine."
    widen = "set the column's limits under ranges, " if "range" in reason or "neg" in reason else ""
    return (
        f"{fault}\n"
        f"Fix the cell, list the value under read.missing, {widen}or set on_invalid: quarantine."
    )


def _write(tables: Iterator[pl.DataFrame], columns: Sequence[Column], part: Path) -> None:
    import pyarrow as pa

    schema = pl.Schema({column.name: column.dtype for column in columns})
    fields = [
        bare.with_metadata({key: getattr(column, key) for key in ("unit", "description", "ucd")})
        for bare, column in zip(schema.to_arrow(), columns, strict=True)
    ]
    try:
        with pulled(tables, schema) as rows:
            rows.sink_parquet(
                part.absolute(),
                compression="lz4",
                statistics=False,
                row_group_size=batch_rows(len(schema)),
                arrow_schema=pa.schema(fields),
                mkdir=True,
            )
    except Exception:
        part.unlink(missing_ok=True)
        raise
