"""The lines of a text file that a header describes, and the cells of those of fixed width."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import polars as pl

from mvpipe.catalog.formats.cells import Field
from mvpipe.catalog.formats.files import decoding, open_stream
from mvpipe.catalog.source import Span
from mvpipe.errors import MvpipeError

BLOCK_CHARACTERS = 1 << 23
MOST_LINE_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    def head(self) -> list[str]:
        """The lines of the first block, which has room for any header."""
        return next(self.blocks(0), "").split("\n")

    def blocks(self, skip: int) -> Iterator[str]:
        """The text after `skip` lines, cut at the ends of lines."""
        with (
            decoding(self.path, self.encoding),
            io.TextIOWrapper(open_stream(self.path), self.encoding) as file,
        ):
            for _ in range(skip):
                self._rest_of_line(file)
            while block := file.read(BLOCK_CHARACTERS):
                yield block.removeprefix("\ufeff") + self._rest_of_line(file)

    def records(self, skip: int) -> Iterator[pl.DataFrame]:
        """Each "line" number and its "record"; "open" marks a last line with no line ending."""
        for block in self.blocks(skip):
            lines = pl.read_lines(block.encode(), name="record").with_row_index("line", skip + 1)
            skip += lines.height
            is_open = (pl.col("line") == skip) & (not block.endswith("\n"))
            yield lines.with_columns(open=is_open)

    def _rest_of_line(self, file: TextIO) -> str:
        if len(line := file.readline(MOST_LINE_CHARACTERS)) == MOST_LINE_CHARACTERS:
            raise MvpipeError(
                f"{self.path} has a line of more than {MOST_LINE_CHARACTERS:,} characters, "
                "which is the limit. Check that it is a table."
            )
        return line


@dataclass(frozen=True)
class FixedWidth:
    """The frames of a table whose `fields` stand at these `places` in each line."""

    file: TextFile
    skip: int
    ignore: str
    fields: Sequence[Field]
    places: Sequence[range]

    def __call__(self, wanted: Sequence[int], span: Span) -> Iterator[pl.DataFrame]:
        record = pl.col("record")
        cells = {
            str(n): record.str.slice(self.places[n].start, len(self.places[n])) for n in wanted
        }
        reason = self._reason()
        for records in self.file.records(self.skip):
            yield records.filter(~record.str.contains(self.ignore)).with_columns(
                **cells, reason=reason
            )

    def _reason(self) -> pl.Expr:
        """Slicing alone would drop the sign or a digit of a number that is out of place."""
        record = pl.col("record")
        taken = {at for place in self.places for at in place}
        length = record.str.len_chars()
        spills, stubs, end = [pl.lit(False)], [], 0
        for field, place in zip(self.fields, self.places, strict=True):
            if field.dtype.is_numeric():
                end = max(end, place.stop)
                stubs.append(length.is_between(place.start, place.stop, closed="none"))
                # A dash before a whole number may be part of a date.
                before = r"^[\d-][\d.]" if field.dtype.is_float() else r"^\d\d"
                if place.start and place.start - 1 not in taken:
                    spills.append(record.str.slice(place.start - 1, 2).str.contains(before))
                if place.stop not in taken:
                    spills.append(record.str.slice(place.stop - 1, 2).str.contains(r"^[\d.]\d"))
        # A last line with no ending may only lack trailing blanks, so it is judged by the others.
        others = length.filter(~pl.col("open"))
        within_number = pl.any_horizontal(False, *stubs) & ~length.is_in(others.implode())
        padded = (others.len() > 2) & (others.min() == others.max())
        shorter = (length < others.min()) & (length < max(place.stop for place in self.places))
        is_cut = pl.col("open") & (within_number | (shorter & (padded | (length < end))))
        return (
            pl.when(is_cut)
            .then(pl.lit("is cut short by the end of the file"))
            .when(pl.any_horizontal(spills))
            .then(pl.lit("has a number that runs out of its column"))
        )
