"""What ingest found out about a catalog: all that later stages know of it besides its rows."""

from dataclasses import dataclass, field

import polars as pl

from mvpipe.catalog.features import Features
from mvpipe.catalog.source import Column


@dataclass(frozen=True)
class RowCounts:
    """The fate of every row: `read` is the sum of the others."""

    read: int
    filtered: int
    invalid: int
    unlabelled: int
    incomplete: int
    fitted: int


@dataclass(frozen=True)
class Shard:
    """Where one Parquet part stands in the catalog. `first_row` also counts dropped rows."""

    rows: int
    first_position: int
    first_ranks: tuple[int, ...]
    first_row: int = 0


@dataclass(frozen=True)
class InputFile:
    path: str
    format: str
    size: int
    checksum: str


@dataclass(frozen=True)
class Manifest:
    """Lists by class follow `classes`, which is sorted.

    id: name of the id column in every output.
    labelled: false when no classes were given, and all rows form one.
    target: index of the class of interest.
    counts, incomplete: rows of each class that are in the fit, and that lack a feature.
    gaps: for each feature, the rows of each class that lack it.
    left_out: the numeric columns that the default choice of features passed over, and why.
    checks: numeric columns besides features and their errors that can vouch for a halo.
    class_column, row_column: the columns that ingest added to the parts, if any.
    derive, where, missing: those settings of the run, which a saved model carries.
    extremes: the least and greatest value of each numeric column.
    """

    columns: tuple[Column, ...]
    id: str
    features: Features
    weight: str | None
    classes: tuple[str, ...]
    labelled: bool
    target: int
    counts: tuple[int, ...]
    incomplete: tuple[int, ...]
    gaps: dict[str, tuple[int, ...]]
    rows: RowCounts
    shards: tuple[Shard, ...]
    left_out: dict[str, str]
    checks: tuple[str, ...]
    inputs: tuple[InputFile, ...]
    notes: tuple[str, ...]
    id_dtype: pl.DataType = field(default_factory=pl.Int64)
    class_column: str | None = None
    row_column: str | None = None
    derive: dict[str, str] = field(default_factory=dict)
    where: str | None = None
    missing: tuple[str, ...] = ()
    extremes: dict[str, tuple[float, float]] = field(default_factory=dict)
