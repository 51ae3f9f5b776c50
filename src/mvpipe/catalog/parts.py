"""Reading the validated Parquet parts, as every pass after ingest does."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from mvpipe.catalog.manifest import Manifest
from mvpipe.catalog.names import col
from mvpipe.stats.rows import Flags, Ints, Rows

BATCH_ROWS = 1 << 17
BATCH_CELLS = 1 << 22


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a part.

    classes: each row's class, even if it is incomplete; -1 if it is unlabelled.
    table: the columns that were asked for, as the catalog has them.
    """

    rows: Rows
    classes: Ints
    table: pl.DataFrame
    read_ids: Callable[[], pl.Series]

    @cached_property
    def ids(self) -> pl.Series:
        """Read on first use, since most passes need none."""
        return self.read_ids()


def batches(
    manifest: Manifest, index: int, part: Path, columns: Sequence[str] = ()
) -> Iterator[Batch]:
    """The rows of shard `index`, whose Parquet file is `part`, in order."""
    shard, features = manifest.shards[index], manifest.features
    needed = [*features.columns, manifest.weight, manifest.class_column, *columns]
    names = list(dict.fromkeys(filter(None, needed)))
    noise_cells = len(features.names) ** 2 if features.uncertainties else 0
    size = batch_rows(len(names) + noise_cells)
    scan = scan_part(part)
    ranks = np.array(shard.first_ranks, dtype=np.int64)
    for start, table in read_part(scan, names, shard.rows, size):
        classes = class_indices(table, manifest.class_column, manifest.classes)
        label = classes
        required = features.required + ([manifest.weight] if manifest.weight else [])
        if (incomplete := lacking(table, required)).any():
            label = np.where(incomplete, -1, classes)
        first = shard.first_position + start
        weight = table[manifest.weight].alias("").cast(pl.Float64) if manifest.weight else None
        rows = Rows(
            x=features.values(table),
            label=label,
            position=range(first, first + len(table)),
            weight=None if weight is None else weight.fill_null(0).to_numpy(writable=True),
            rank=_rank(label, ranks),
            noise=features.noise(table),
        )
        asked = pl.DataFrame([table[name] for name in dict.fromkeys(columns)])
        read_ids = partial(_ids, manifest, index, scan, start, len(table))
        yield Batch(rows, classes, asked, read_ids)


def batch_rows(width: int) -> int:
    """A power of two, so that batches and Parquet row groups line up whatever their widths."""
    return min(BATCH_ROWS, 1 << max(0, (BATCH_CELLS // width).bit_length() - 1))


def scan_part(part: Path) -> pl.LazyFrame:
    return pl.scan_parquet(part.absolute(), glob=False, hive_partitioning=False)


def read_part(
    scan: pl.LazyFrame, columns: Sequence[str], rows: int, size: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    """One or more tables of up to `size` rows, each with the number of rows before it."""
    chosen = scan.select(col(*columns))
    # Whole row groups are read, since a part of one costs as much.
    step = max(size, batch_rows(len(scan.collect_schema())))
    for start in range(0, rows or 1, step):
        table = chosen.slice(start, step).collect(engine="in-memory")
        yield from ((start + at, table.slice(at, size)) for at in range(0, len(table) or 1, size))


def class_indices(table: pl.DataFrame, column: str | None, classes: Sequence[str]) -> Ints:
    if column is None:
        return np.zeros(len(table), dtype=np.intp)
    codes = table[column].cast(pl.Enum(classes)).to_physical().cast(pl.Int16)
    return codes.fill_null(-1).to_numpy().astype(np.intp)


def lacking(table: pl.DataFrame, columns: Sequence[str]) -> Flags:
    """Which rows have a gap in any of these columns."""
    flags = np.zeros(len(table), dtype=bool)
    for values in map(table.get_column, columns):
        if values.has_nulls():
            flags |= values.alias("").is_null().to_numpy()
    return flags


def _rank(label: Ints, before: Ints) -> Ints:
    """Each row's place in its class, or -1 outside the fit. `before` is moved past these rows."""
    groups = (label + 1).astype(np.uint8)  # a stable sort of bytes takes linear time
    counts = np.bincount(groups, minlength=len(before) + 1)
    shifts = np.append(0, before) - (counts.cumsum() - counts)
    in_order = np.arange(len(label)) + shifts.repeat(counts)
    in_order[: counts[0]] = -1
    rank = np.empty_like(in_order)
    rank[groups.argsort(kind="stable")] = in_order
    before += counts[1:]
    return rank


def _ids(manifest: Manifest, index: int, scan: pl.LazyFrame, start: int, count: int) -> pl.Series:
    def stored(column: str) -> pl.Series:
        return scan.select(col(column)).slice(start, count).collect(engine="in-memory").to_series()

    if any(column.name == manifest.id for column in manifest.columns):
        return stored(manifest.id).cast(manifest.id_dtype)
    if manifest.row_column:
        rows = stored(manifest.row_column)
    else:
        rows = pl.int_range(start + 1, start + count + 1, eager=True)
    return (rows + manifest.shards[index].first_row).alias(manifest.id)
