"""From a header and a sample of cells to the typed columns of a table."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from mvpipe.catalog.names import distinct_names
from mvpipe.catalog.source import Caution, Chunk, Column
from mvpipe.catalog.text.cells import LONG_DIGITS, NUMBER, Field, Notation, faults_of
from mvpipe.catalog.text.header import Header
from mvpipe.config import Read
from mvpipe.errors import MvpipeError, listing

MOST_COLUMNS = 10_000
ENOUGH_VALUES = 5


@dataclass(frozen=True)
class Layout:
    """The columns of records that have `width` cells. A cell with no field must be empty."""

    width: int
    fields: tuple[Field, ...]
    notation: Notation
    notes: tuple[str, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(field.column for field in self.fields)

    @property
    def unused(self) -> list[int]:
        return sorted(set(range(self.width)) - {field.position for field in self.fields})

    def with_id(self, name: str) -> "Layout":
        fields = (replace(field, is_id=field.column.name == name) for field in self.fields)
        return replace(self, fields=tuple(fields))

    def convert(self, cells: pl.DataFrame, *faults: pl.DataFrame) -> Chunk:
        """Type a frame that has a column of text for each position."""
        columns, found = {}, list(faults)
        for field in self.fields:
            columns[field.column.name], bad = self.notation.read(field, cells[:, field.position])
            found.append(bad)
        for position in self.unused:
            texts = self.notation.texts(cells[:, position])
            found.append(faults_of(texts, texts.is_not_null(), "stands outside the named columns"))
        return Chunk(pl.DataFrame(columns), pl.concat(found).sort("row", maintain_order=True))


def check_width(path: Path, width: int) -> None:
    if width > MOST_COLUMNS:
        raise MvpipeError(
            f"{path} has {width:,} columns; the limit is {MOST_COLUMNS:,}. "
            "A table needs a row for each object and a column for each measurement."
        )


def infer_layout(
    path: Path,
    read: Read,
    header: Header,
    sample: pl.DataFrame,
    as_text: Collection[str],
    declared: Mapping[str, Column] = {},
    scan: Callable[[Sequence[int]], Iterator[pl.DataFrame]] = lambda positions: iter(()),
) -> Layout:
    """`scan` yields the cells at some positions for the rest of a table that `sample` starts."""
    if not header.data:
        found = "a header but no rows" if header.names else "no rows"
        raise MvpipeError(f"{path} has {found}. Lines that start with # count as comments.")
    notation = Notation(tuple(read.missing))
    cells = dict(enumerate(sample.get_columns()))
    positions = _occupied(header, cells, len(read.columns or ()))
    given = [header.names[j] if header.names else "" for j in positions]
    if read.columns and len(read.columns) != len(positions):
        raise MvpipeError(
            f"read.columns lists {len(read.columns)} names, but {path} has {len(positions)} "
            "columns. Give a name for each."
        )
    names = dict(zip(positions, read.columns or distinct_names(given), strict=True))
    columns = {}
    for j, name in names.items():
        column = declared.get(header.names[j] if header.names else "", Column(name, pl.Null()))
        columns[j] = replace(column, name=name, unit=header.units[j] if header.units else "")
    if header.names and not given[0]:  # where pandas and R write their index
        columns[positions[0]] = replace(columns[positions[0]], ucd="meta.record")
    texts = {j for j in positions if names[j].casefold() in as_text}
    unsettled = [j for j in positions if j not in texts and columns[j].dtype == pl.Null]
    cells |= _read_on({j: cells[j] for j in unsettled}, notation, scan)
    notation = notation.with_decimal_mark([cells[j] for j in positions if j not in texts])
    fields = tuple(notation.infer(columns[j], j, cells[j], j in texts) for j in positions)

    notes: list[str] = []
    if not header.names and not read.columns:
        notes.append(
            "No header was found, so columns are col1, col2, ...; read.columns names them."
        )
    if header.names and read.columns:
        notes.append(f"read.columns replaces the names {listing(filter(None, given), 4)}.")
    if sum(bool(re.match(NUMBER, name)) for name in given) > 1:
        notes.append(
            Caution(
                f"The first row ({listing(filter(None, given), 4)}) was taken for names. If it is "
                "data, put a line of names above it."
            )
        )
    if header.short and not header.names[0]:
        notes.append(
            "The header is one name short, so the first column is taken for R's row names."
        )
    if header.titles:
        titles = listing((f'"{" ".join(row.cells).strip()[:60]}"' for row in header.titles), 3)
        notes.append(f"Skipped as titles above the table: {titles}.")
    if renamed := [
        new
        for old, new in zip(given, names.values(), strict=True)
        if old and new.startswith(f"{old}_")
    ]:
        notes.append(f"Repeated column names became {listing(renamed)}.")
    if notation.decimal_comma:
        notes.append("Numbers have decimal commas.")
    if angles := [field.column.name for field in fields if field.kind == "angle"]:
        notes.append(f"Converted from sexagesimal to degrees: {listing(angles)}.")
    words = [f for f in fields if f.kind == "text" and f.position in unsettled]
    if mixed := [f.column.name for f in words if f.position in header.numeric]:
        notes.append(f"Read as text, as many cells cannot be held as numbers: {listing(mixed)}.")
    return Layout(header.width, fields, notation, tuple(notes))


def _occupied(header: Header, cells: Mapping[int, pl.Series], named: int) -> range:
    """The positions of the columns, less the nameless and empty ones at either edge."""
    if named == header.width:
        return range(named)

    def occupied(j: int) -> bool:
        return bool(header.names and header.names[j]) or (cells[j].str.strip_chars() != "").any()

    start = next(filter(occupied, cells), 0)
    return range(start, next(filter(occupied, reversed(list(cells))), 0) + 1)


def _read_on(
    cells: dict[int, pl.Series],
    notation: Notation,
    scan: Callable[[Sequence[int]], Iterator[pl.DataFrame]],
) -> dict[int, pl.Series]:
    """Add later cells to the columns whose type the sample leaves open.

    Those are the all but empty ones, and whole numbers so large that they may be identifiers in
    sorted order, which grow past what a float holds.
    """

    def digits_wanted(cells: pl.Series) -> int | None:
        values = notation.values(cells)
        if len(values) < ENOUGH_VALUES:
            return 0
        lengths = values.str.len_bytes()
        large = (lengths >= 10).any() and (lengths < LONG_DIGITS).all()
        return (
            LONG_DIGITS if large and not values.cast(pl.Int64, strict=False).has_nulls() else None
        )

    wanted = {j: digits for j in cells if (digits := digits_wanted(cells[j])) is not None}
    positions = list(wanted)
    for frame in scan(positions) if wanted else ():
        for j, later in zip(positions, frame, strict=True):
            if j in wanted and (later.str.len_bytes() >= wanted[j]).any():
                values = notation.values(later)
                telling = values.filter(values.str.len_bytes() >= wanted[j])
                cells[j] = pl.concat([cells[j], telling.head(10_000)])
                if (digits := digits_wanted(cells[j])) is None:
                    del wanted[j]
                else:
                    wanted[j] = digits
        if not wanted:
            break
    return cells
