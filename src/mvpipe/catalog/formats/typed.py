"""The Source of every format that declares its columns: a reader finds cells, this tidies them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import polars as pl

from mvpipe.catalog.formats.cells import Field, tidy, tidy_dtype, unreadable
from mvpipe.catalog.formats.files import blame
from mvpipe.catalog.names import distinct_names
from mvpipe.catalog.sexagesimal import degrees
from mvpipe.catalog.source import FAULTS, Caution, Chunk, Column, Source, Span, id_gaps
from mvpipe.config import Read
from mvpipe.errors import MvpipeError, listing

CHUNK_CELLS = 2_000_000
SAMPLE_ROWS = 1000

# Given the numbers of the fields to read, frames whose columns are named by those numbers. Readers
# of text add "line"; and, for a record that cannot be split into cells, "record" and "reason".
Frames = Callable[[Sequence[int], Span], Iterator[pl.DataFrame]]
# The values of a column, as one for all rows or as a range with a value for each.
Implied = int | str | range | None


@dataclass(frozen=True)
class Stored:
    """A table as its file describes it. Without `rows` it can only be read from its start."""

    fields: Sequence[Field]
    frames: Frames
    rows: int | None = None
    notes: tuple[str, ...] = ()

    def with_implied(self, columns: Mapping[str, Implied]) -> "Stored":
        """With further columns, which have no cells in the file."""
        named = {field.name for field in self.fields}
        columns = {name: implied for name, implied in columns.items() if name not in named}
        fields = [Field(name, _spell(own, 0, 1).dtype) for name, own in columns.items()]
        numbered = dict(enumerate(columns.values(), len(self.fields)))
        frames = partial(_with_implied, self.frames, numbered)
        return replace(self, fields=[*self.fields, *fields], frames=frames) if columns else self


@dataclass(frozen=True, kw_only=True)
class TypedSource(Source):
    """Spans count rows. `kept` and `masks` number the fields behind each of `columns`."""

    stored: Stored
    kept: tuple[int, ...]
    masks: dict[int, int]
    missing: tuple[str, ...]
    angles: dict[int, pl.Expr]
    id: str | None = None

    def with_id(self, name: str) -> Source:
        return replace(self, id=name)

    def narrowed(self, names: Collection[str]) -> Source:
        kept = {n: c for n, c in zip(self.kept, self.columns, strict=True) if c.name in names}
        masks = {number: mask for number, mask in self.masks.items() if number in kept}
        narrow = replace(self, columns=tuple(kept.values()), kept=tuple(kept), masks=masks)
        return narrow if kept else self

    def split(self, rows: int) -> list[Span]:
        total = self.stored.rows or 0
        count = max(1, -(-total // rows))
        return [Span(*ends) for ends in pairwise(total * i // count for i in range(count + 1))]

    def chunks(self, span: Span) -> Iterator[Chunk]:
        with blame(self.path, self.format):
            for frame in self.stored.frames([*self.kept, *self.masks.values()], span):
                if frame.height:
                    yield self._chunk(frame)

    def locate(self, span: Span, records: Sequence[int]) -> list[str]:
        if self.stored.rows is not None or not len(records):
            return [f"row {span.start + record + 1}" for record in records]
        lines = pl.Series(dtype=pl.Int64)
        last = max(records)
        for frame in self.stored.frames([], span):
            lines.append(frame["line"].cast(pl.Int64))
            if len(lines) > last:
                break
        return [f"line {line}" for line in lines.gather(list(records))]

    def _chunk(self, frame: pl.DataFrame) -> Chunk:
        faults = [pl.DataFrame(schema=FAULTS)]
        if "reason" in frame and (broken := frame["reason"].is_not_null()).any():
            found = frame.select(row=pl.row_index(), column=None, value="record", reason="reason")
            faults.append(found.filter(broken).cast(FAULTS))
            frame = frame.select(pl.when(~broken).then(pl.all()))
        values = []
        for number, column in zip(self.kept, self.columns, strict=True):
            cells = frame[str(number)]
            if number in self.masks:
                hidden = tidy(frame[str(self.masks[number])], pl.Boolean(), ())[0]
                cells = pl.select(pl.when(~hidden).then(cells)).to_series()
            missing = id_gaps(self.missing) if column.name == self.id else self.missing
            gaps = self.stored.fields[number].nulls + missing
            dtype = pl.String() if number in self.angles else column.dtype
            typed, bad = tidy(cells.alias(column.name), dtype, gaps)
            if number in self.angles:
                text = typed
                typed = text.to_frame("text").select(self.angles[number]).to_series()
                bad = [unreadable(text, typed, "is not a sexagesimal coordinate")]
            values.append(typed.alias(column.name))
            faults += bad
        return Chunk(pl.DataFrame(values), pl.concat(faults).sort("row", maintain_order=True))


def typed_source(
    path: Path, format: str, stored: Stored, read: Read, as_text: Collection[str]
) -> TypedSource:
    fields = dict(enumerate(stored.fields))
    numbers = {field.name: number for number, field in fields.items()}
    # astropy writes the gaps of a column x into a column x.mask.
    masks = {
        number: numbers[f"{field.name}.mask"]
        for number, field in fields.items()
        if f"{field.name}.mask" in numbers and fields[numbers[f"{field.name}.mask"]].is_flag
    }
    fields = {number: field for number, field in fields.items() if number not in masks.values()}
    kept = {number: field for number, field in fields.items() if field.is_scalar}
    if not kept:
        raise MvpipeError(f"{path} has no column that holds one value in each row.")
    notes = list(stored.notes)
    if left_out := [field.name for field in fields.values() if not field.is_scalar]:
        notes.append(
            Caution(f"Left out for not holding one value in each row: {listing(left_out)}.")
        )
    if read.columns and len(read.columns) != len(kept):
        raise MvpipeError(
            f"{path} has {len(kept)} columns, but read.columns has {len(read.columns)} names. "
            "It renames the columns in order, so give a name for each."
        )
    names = read.columns or distinct_names(field.name for field in kept.values())
    exact = {name.casefold() for name in as_text}
    samples = _text_samples(stored, kept)
    columns, angles = [], {}
    for name, (number, field) in zip(names, kept.items(), strict=True):
        column = Column(name, tidy_dtype(field.dtype), field.unit, field.description, field.ucd)
        if name.casefold() in exact:
            column = replace(column, dtype=pl.String()) if field.is_text else column
        elif (sample := samples.get(number)) is not None and (
            angle := degrees(column, sample, pl.col("text"))
        ) is not None:
            angles[number] = angle
            column = replace(column, dtype=pl.Float64(), unit="deg")
            notes.append(f"{name} is sexagesimal, and was converted to degrees.")
        columns.append(column)
    return TypedSource(
        path=path,
        format=format,
        columns=tuple(columns),
        notes=tuple(notes),
        stored=stored,
        kept=tuple(kept),
        masks={number: mask for number, mask in masks.items() if number in kept},
        missing=tuple(read.missing),
        angles=angles,
    )


def chunk_rows(columns: int) -> int:
    return max(1, CHUNK_CELLS // max(columns, 8))


def pieces(span: Span, rows: int) -> Iterator[Span]:
    return (Span(at, min(at + rows, span.stop)) for at in range(span.start, span.stop, rows))


def _with_implied(
    frames: Frames, implied: Mapping[int, Implied], wanted: Sequence[int], span: Span
) -> Iterator[pl.DataFrame]:
    start = span.start
    for frame in frames([number for number in wanted if number not in implied] or [0], span):
        more = (_spell(own, start, len(frame)).alias(str(n)) for n, own in implied.items())
        yield frame.hstack(list(more))
        start += len(frame)


def _spell(implied: Implied, start: int, rows: int) -> pl.Series:
    if isinstance(implied, range):
        return pl.int_range(start, start + rows, eager=True) * implied.step + implied.start
    return pl.repeat(
        implied, rows, dtype=pl.Int64 if isinstance(implied, int) else pl.String, eager=True
    )


def _text_samples(stored: Stored, fields: dict[int, Field]) -> dict[int, pl.Series]:
    """The first values of each column of text."""
    wanted = [number for number, field in fields.items() if tidy_dtype(field.dtype) == pl.String]
    span = Span(0, min(stored.rows or 0, SAMPLE_ROWS))
    for frame in stored.frames(wanted, span) if wanted else ():
        head = frame[:SAMPLE_ROWS]
        return {n: tidy(head[str(n)], pl.String(), fields[n].nulls)[0] for n in wanted}
    return {}
