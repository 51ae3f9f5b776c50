"""What ingest will do, settled from the heads of the files before any job reads their rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from mvpipe.catalog.agreement import common_columns
from mvpipe.catalog.expressions import Expression
from mvpipe.catalog.features import MAX_FEATURES
from mvpipe.catalog.formats import expand, open_source, side_files
from mvpipe.catalog.members import Members
from mvpipe.catalog.names import find, resolve, unused
from mvpipe.catalog.schema import Rule, rules_for
from mvpipe.catalog.source import Column, Source, Span
from mvpipe.config import Analysis, Read
from mvpipe.errors import MvpipeError, listing


@dataclass(frozen=True)
class Piece:
    """A span of one file. `label` is the class of all its rows, if classes come by file."""

    source: Source
    span: Span
    label: str | None


@dataclass(frozen=True)
class Step:
    """An expression, and the id or label columns that it takes for numbers though they are text."""

    expression: Expression
    numbers: dict[str, pl.DataType]

    def inputs(self, table: pl.DataFrame) -> pl.DataFrame:
        try:
            return table.with_columns(table[name].cast(to) for name, to in self.numbers.items())
        except pl.exceptions.InvalidOperationError:
            raise MvpipeError(
                f"{self.expression.where} uses {listing(self.numbers)} as a number, but it holds "
                "text. Put the value that it is compared with in single quotes."
            ) from None


@dataclass(frozen=True)
class Plan:
    """Every column name here is spelt as in the catalog.

    raw, columns: before and after `derive`.
    class_column, row_column: the columns that ingest adds to the parts, where they are needed.
    ranged: the columns whose range the user gave.
    inputs: every file that is read, and its format.
    condition, missing: `where` and `read.missing` as they were typed.
    """

    shards: tuple[tuple[Piece, ...], ...]
    raw: tuple[Column, ...]
    columns: tuple[Column, ...]
    derive: dict[str, str]
    steps: dict[str, Step]
    where: Step | None
    rules: tuple[Rule, ...]
    ranged: tuple[str, ...]
    quarantine: bool
    id: str | None
    label: tuple[str, ...]
    members: Members | None
    features: tuple[str, ...] | None
    weight: str | None
    uncertainties: dict[str, str]
    correlations: tuple[tuple[str, str, str], ...]
    class_column: str | None
    row_column: str | None
    inputs: dict[Path, str]
    condition: str | None
    missing: tuple[str, ...]

    @property
    def pieces(self) -> list[Piece]:
        return [piece for shard in self.shards for piece in shard]

    @property
    def sources(self) -> list[Source]:
        return list({id(piece.source): piece.source for piece in self.pieces}.values())

    @property
    def name(self) -> str:
        """The catalog, as messages call it."""
        return listing(dict.fromkeys(source.path for source in self.sources), most=2)


def plan(analysis: Analysis) -> Plan:
    """Open the files, check every name in the settings, and split the rows into shards."""
    tables = list(_open(analysis))
    sources = [source for source, _ in tables]
    first = str(sources[0].path)
    raw = common_columns(sources, _keys(analysis))
    columns, derive, steps, where = _expressions(analysis, raw)

    def named(name: str, key: str) -> str:
        column = resolve(name, columns, f"{first}, {key}")
        if columns[column].dtype.is_nested():
            raise MvpipeError(f"{first}, {key}: {column} holds several values in each row.")
        return column

    def number(name: str, key: str) -> str:
        column = named(name, key)
        if column in label:
            raise MvpipeError(f"{key}: {column} is the label, so it cannot be used here too.")
        if not (columns[column].dtype.is_numeric() or columns[column].dtype == pl.Boolean):
            raise MvpipeError(
                f"{first}, {key}: {column} is {'the id' if column == id else 'not numeric'}. "
                "Leave it out, list its words for a gap under read.missing, or derive a number."
            )
        return column

    id = named(analysis.id, "id") if analysis.id else None
    label = tuple(named(name, "label") for name in analysis.label or ())
    if id and columns[id].dtype != (exact := _id_dtype(columns[id].dtype)):
        columns[id] = replace(columns[id], dtype=exact)
    if len(analysis.features or ()) > MAX_FEATURES:
        raise MvpipeError(f"features: the limit is {MAX_FEATURES:,}. Name fewer.")
    features = tuple(number(name, "features") for name in analysis.features or ())
    if repeated := [name for name in features if features.count(name) > 1]:
        raise MvpipeError(f"features: {repeated[0]} is listed twice.")
    errors = {
        number(name, "uncertainties"): number(column, "uncertainties")
        for name, column in analysis.uncertainties.items()
    }
    correlations = tuple(
        (number(a, "correlations"), number(b, "correlations"), number(column, "correlations"))
        for a, b, column in analysis.correlations
    )
    _check_errors(features, errors, correlations)
    ranges = {number(name, "ranges"): ends for name, ends in analysis.ranges.items()}
    for name, unit in analysis.units.items():
        column = columns[named(name, "units")]
        if column.unit not in ("", unit) and column.name not in derive:
            raise MvpipeError(
                f"units: {first} has {column.name} in {column.unit}, not {unit}. Convert it with "
                "derive, or leave it out of units."
            )
        columns[column.name] = replace(column, unit=unit)
    raw = tuple(c if c.name in derive else replace(c, unit=columns[c.name].unit) for c in raw)
    members = None
    if analysis.members:
        if id is None:
            raise MvpipeError("members needs id: name the catalog's column that the lists hold.")
        members = Members.load(
            analysis.members, analysis.others, id, columns[id].dtype, analysis.read
        )
    labelled = label or members or isinstance(analysis.catalog, dict)
    quarantine = analysis.on_invalid == "quarantine"
    return Plan(
        shards=_split(tables, analysis.shard_rows),
        raw=raw,
        columns=tuple(columns.values()),
        derive=derive,
        steps=steps,
        where=where,
        rules=rules_for(list(columns.values()), ranges, errors, correlations),
        ranged=tuple(ranges),
        quarantine=quarantine,
        id=id,
        label=label,
        members=members,
        features=features or None,
        weight=number(analysis.weight, "weight") if analysis.weight else None,
        uncertainties=errors,
        correlations=correlations,
        class_column=unused("true_class", columns) if labelled else None,
        row_column=unused("row_in_shard", columns) if not id and (where or quarantine) else None,
        inputs=_inputs([*sources, *(members.sources if members else ())], analysis.read),
        condition=analysis.where,
        missing=tuple(analysis.read.missing),
    )


def _keys(analysis: Analysis) -> list[str]:
    """The id and the labels, as typed: columns whose text must be kept as it is."""
    return [name for name in (analysis.id, *(analysis.label or ())) if name]


def _id_dtype(dtype: pl.DataType) -> pl.DataType:
    if dtype.is_integer() and dtype != pl.Int128:
        return pl.UInt64() if dtype == pl.UInt64 else pl.Int64()
    return pl.String()


def _open(analysis: Analysis) -> Iterator[tuple[Source, str | None]]:
    catalog = analysis.catalog
    groups = catalog.items() if isinstance(catalog, dict) else [(None, catalog)]
    expand([pattern for _, patterns in groups for pattern in patterns], analysis.read)  # no repeats
    for label, patterns in groups:
        for path, read in expand(patterns, analysis.read):
            source = open_source(path, read, _keys(analysis))
            names = [column.name for column in source.columns]
            id = analysis.id and find(analysis.id, names, "id")
            yield source.with_id(id) if id else source, label


def _inputs(sources: Sequence[Source], read: Read) -> dict[Path, str]:
    described = (source.path for source in sources if source.format == "cds")
    readmes = {readme: "readme" for path in described for readme in side_files(path, read)}
    return {source.path: source.format for source in sources} | readmes


def _expressions(
    analysis: Analysis, raw: Sequence[Column]
) -> tuple[dict[str, Column], dict[str, str], dict[str, Step], Step | None]:
    """Try `derive` and `where` on an empty table, to check them and learn what they give."""
    columns = {column.name: column for column in raw}
    id, keys = analysis.id or "", _keys(analysis)

    def checked(text: str, where: str) -> tuple[Step, pl.DataType]:
        expression = Expression.parse(text, where)
        schema = {name: columns[name].dtype for name in expression.inputs(columns)}
        empty = pl.DataFrame(schema=schema)
        try:
            return Step(expression, {}), expression.evaluate(empty).dtype
        except MvpipeError:
            numbers: dict[str, pl.DataType] = {
                name: pl.Int128() if key == id else pl.Float64()
                for key in keys
                if (name := find(key, schema, where)) and schema[name] == pl.String
            }
            step = Step(expression, numbers)
            return step, expression.evaluate(step.inputs(empty)).dtype

    derive, steps = {}, {}
    for typed, text in analysis.derive.items():
        name = find(typed, columns, "derive") or typed
        if not name:
            raise MvpipeError(f"derive: {text} needs a name.")
        if name in derive:
            raise MvpipeError(f"derive: {name} and {typed} name the same column. Rename one.")
        steps[name], dtype = checked(text, f"derive.{typed}")
        derive[name] = text
        columns[name] = Column(name, dtype, description=text)
    where = checked(analysis.where, "where")[0] if analysis.where else None
    return columns, derive, steps, where


def _check_errors(
    features: Sequence[str], errors: dict[str, str], correlations: Sequence[tuple[str, str, str]]
) -> None:
    if features and (strays := [name for name in errors if name not in features]):
        raise MvpipeError(f"uncertainties: {strays[0]} is not among the features.")
    for a, b, _ in correlations:
        if a == b or not {a, b} <= errors.keys():
            raise MvpipeError(
                f"correlations: {a} and {b} must be two features that both have uncertainties."
            )


def _split(tables: Sequence[tuple[Source, str | None]], rows: int) -> tuple[tuple[Piece, ...], ...]:
    """Shards of about `rows` rows: large files are cut, and small ones share a shard."""
    shards: list[list[Piece]] = []
    room = 0
    for source, label in tables:
        spans = source.split(rows)
        size = _rough_rows(source, max(1, rows // 100)) if len(spans) == 1 else rows
        for span in spans:
            if size > room:
                shards.append([])
                room = rows
            shards[-1].append(Piece(source, span, label))
            room -= size
    return tuple(map(tuple, shards))


def _rough_rows(source: Source, grain: int) -> int:
    """From how it would be split or, if it is tiny or cannot be split, from its size."""
    if (spans := len(source.split(grain))) > 1:
        return spans * grain
    return source.path.stat().st_size // (4 * len(source.columns))
