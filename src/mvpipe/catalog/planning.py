"""What ingest will do, settled from the heads of the files before any job reads their rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from mvpipe.catalog.expressions import Expression
from mvpipe.catalog.features import MAX_FEATURES
from mvpipe.catalog.formats import expand, open_source
from mvpipe.catalog.members import Members
from mvpipe.catalog.names import find, resolve, unused
from mvpipe.catalog.roles import Roles
from mvpipe.catalog.schema import Rule
from mvpipe.catalog.source import Column, Source, Span
from mvpipe.config import Analysis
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
    first = str(tables[0][0].path)
    raw = _common_columns([source for source, _ in tables], _keys(analysis))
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
        rules=_rules(list(columns.values()), ranges, errors, correlations),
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
            yield open_source(path, read, _keys(analysis)), label


def _common_columns(sources: Sequence[Source], keys: Sequence[str]) -> tuple[Column, ...]:
    """The first file's columns, in types that hold every file's values."""
    first, *rest = sources
    columns = {column.name: column for column in first.columns}
    textual = {find(key, columns, str(first.path)) for key in keys}
    for source in rest:
        disagree = f"{first.path} and {source.path} do not form one catalog"
        if odd := columns.keys() ^ {column.name for column in source.columns}:
            raise MvpipeError(f"{disagree}: only one has the columns {listing(sorted(odd))}.")
        for other in source.columns:
            column = columns[other.name]
            if column.unit and other.unit and column.unit != other.unit:
                raise MvpipeError(
                    f"{disagree}: {column.name} is in {column.unit} and in {other.unit}. "
                    "Convert one of them."
                )
            dtype = _common_dtype(column.dtype, other.dtype, column.name in textual)
            if dtype is None:
                raise MvpipeError(
                    f"{disagree}: {column.name} holds {column.dtype} and {other.dtype}. "
                    "If a word stands for a gap, list it under read.missing."
                )
            columns[column.name] = replace(column, dtype=dtype, unit=column.unit or other.unit)
    return tuple(columns.values())


def _common_dtype(a: pl.DataType, b: pl.DataType, textual: bool) -> pl.DataType | None:
    if a == b or b == pl.Null:
        return a
    if a == pl.Null or (a.is_numeric() and b.is_numeric() and not textual):
        empty = [pl.DataFrame(schema={"value": dtype}) for dtype in (a, b)]
        return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    words = (pl.String, pl.Categorical, pl.Enum)
    return pl.String() if textual or (a in words and b in words) else None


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


def _rules(
    columns: Sequence[Column],
    ranges: dict[str, tuple[float | None, float | None]],
    errors: dict[str, str],
    correlations: Sequence[tuple[str, str, str]],
) -> tuple[Rule, ...]:
    """The user's ranges, and for other columns the limits that their meaning sets."""
    roles = Roles(columns)
    limits: dict[tuple[str, float, float], list[str]] = {}
    for column in columns:
        name = column.name
        if column.dtype.is_float():
            limits.setdefault(("is not finite", -math.inf, math.inf), []).append(name)
        if not column.dtype.is_numeric():
            continue
        if name in ranges:
            low, high = ranges[name]
            low, high = -math.inf if low is None else low, math.inf if high is None else high
            limit = (f"is outside its range, {low:.10g} to {high:.10g}", low, high)
        elif name in errors.values() or roles.is_error(name):
            limit = ("is negative, which an uncertainty cannot be", 0, math.inf)
        elif any(name == correlation for _, _, correlation in correlations):
            limit = ("is outside the range of a correlation, -1 to 1", -1, 1)
        elif roles.is_declination(name):
            pole = roles.turn(name) / 4
            limit = (f"is outside the range of a declination, -{pole:g} to {pole:g}", -pole, pole)
        else:
            continue
        limits.setdefault(limit, []).append(name)
    return tuple(Rule(tuple(names), *limit) for limit, names in limits.items())


def _split(tables: Sequence[tuple[Source, str | None]], rows: int) -> tuple[tuple[Piece, ...], ...]:
    """Shards of about `rows` rows: large files are cut, and small ones share a shard."""
    shards: list[list[Piece]] = []
    room = 0
    for source, label in tables:
        spans = source.split(rows)
        # A source says how many rows it has only through how it would be split.
        grain = max(1, rows // 1000)
        size = len(source.split(grain)) * grain if len(spans) == 1 else rows
        for span in spans:
            if size > room:
                shards.append([])
                room = rows
            shards[-1].append(Piece(source, span, label))
            room -= size
    return tuple(map(tuple, shards))
