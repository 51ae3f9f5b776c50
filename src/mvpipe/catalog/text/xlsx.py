"""Excel workbooks, whose cells are read as text so that the rules for text tables apply."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import polars as pl

from mvpipe.catalog.formats.files import blame, choose_table, open_seekable
from mvpipe.catalog.source import Chunk, Source, Span
from mvpipe.catalog.text import totals
from mvpipe.catalog.text.cells import EXACT_IN_FLOAT, trim
from mvpipe.catalog.text.columns import Layout, check_width, infer_layout
from mvpipe.catalog.text.dialect import is_comment
from mvpipe.catalog.text.header import HEAD_ROWS, Header, Row, find_header
from mvpipe.catalog.text.workbook import Markup, check_size
from mvpipe.config import Read
from mvpipe.errors import MvpipeError

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?"}


class Workbook(NamedTuple):
    reader: "ExcelReader"
    archive: zipfile.ZipFile


class Sheet(NamedTuple):
    """The rows that are not blank, their numbers from 0, and the columns with rounded integers."""

    cells: pl.DataFrame
    lines: pl.Series
    comments: pl.Series
    rounded: set[int]
    markup: Markup

    def header(self, known: Collection[str], missing: Collection[str]) -> Header:
        cells = map(list, self.cells.head(HEAD_ROWS).fill_null("").rows())
        rows = list(map(Row, self.lines, cells, self.comments))
        for row in rows:
            row.cells[0] = row.cells[0].lstrip("# ") if row.comment else row.cells[0]
        return find_header(rows, known, missing)

    def body(self, span: Span) -> tuple[pl.DataFrame, pl.Series]:
        alone = self.cells.select(pl.sum_horizontal(pl.all().is_not_null()) == 1).to_series()
        kept = self.lines.is_between(span.start, span.stop, closed="left") & ~(
            self.comments & alone
        )
        cells, lines = self.cells.filter(kept), self.lines.filter(kept)
        # A cell merged down several rows, as pandas writes a group, holds for each of them.
        for column, spans in groupby(self.markup.merged, key=itemgetter(0)):
            owner = np.arange(len(lines))
            for _, first, last in spans:
                start, stop = np.searchsorted(lines, [first, last + 1])
                if start < stop and lines[int(start)] == first:
                    owner[start:stop] = start
            if str(column) in cells:
                cells = cells.with_columns(cells[str(column)].gather(owner))
        return cells, lines


@dataclass(frozen=True, kw_only=True)
class SheetSource(Source):
    """Spans count rows of the sheet. There is only one, as a sheet cannot be read in part."""

    sheet: str
    body: Span
    layout: Layout

    def with_id(self, name: str) -> Source:
        return replace(self, layout=self.layout.with_id(name))

    def empty_row(self) -> str | None:
        with blame(self.path, "xlsx"):
            sheet = _load(self.path, _workbook(self.path), self.sheet)
        lines, rows = sheet.lines, sheet.body(self.body)[1]
        before = lines.filter((lines.diff() > 1).shift(-1) & lines.is_in(rows.implode()).shift(-1))
        return f"row {before[0] + 2}" if len(before) else None

    def split(self, rows: int) -> list[Span]:
        return [self.body]

    def chunks(self, span: Span) -> Iterator[Chunk]:
        yield self.layout.convert(self._body(span)[0])

    def locate(self, span: Span, records: Sequence[int]) -> list[str]:
        return [f"row {line + 1}" for line in self._body(span)[1].gather(list(records))]

    def _body(self, span: Span) -> tuple[pl.DataFrame, pl.Series]:
        with blame(self.path, "xlsx"):
            return _load(self.path, _workbook(self.path), self.sheet).body(span)


def open_xlsx(path: Path, read: Read, as_text: Collection[str] = ()) -> Source:
    """A sheet. A column `as_text` stays numeric if Excel has already rounded its integers."""
    as_text = {name.casefold() for name in as_text}
    with blame(path, "xlsx"):
        workbook = _workbook(path)
        names = dict(enumerate(workbook.reader.sheet_names, 1))
        if read.table is None and len(names) > 1:
            # Empty sheets and sheets of notes are not tables.
            headers = {
                n: _load(path, workbook, names[n]).header(as_text, read.missing) for n in names
            }
            filled = {n: names[n] for n in names if headers[n].data}
            names = {n: names[n] for n in filled if headers[n].numeric} or filled
        name = names[choose_table(path, names, read.table)]
        sheet = _load(path, workbook, name)
    if cell := sheet.markup.uncalculated:
        raise MvpipeError(
            f"{path}, cell {cell}: the formula was saved without its value. Open the workbook in "
            "a spreadsheet program and save it again, or write values in place of formulas."
        )
    header = sheet.header(as_text, read.missing)
    body = Span(header.data[0].line, sheet.lines[-1] + 1) if header.data else Span(0, 0)
    (sample, lines), notes = sheet.body(body), []
    summaries = int(lines.is_in(sheet.markup.summaries).sum())
    if 0 < (summaries := summaries or totals.ends_with_totals(sample)) < len(lines):
        body, sample = Span(body.start, lines[-summaries]), sample[:-summaries]
        notes.append(totals.NOTE)
    layout = infer_layout(path, read, header, sample, as_text)
    if rounded := {f.column.name.casefold() for f in layout.fields if f.position in sheet.rounded}:
        layout = infer_layout(path, read, header, sample, as_text - rounded)
    return SheetSource(
        path=path,
        format="xlsx",
        columns=layout.columns,
        notes=(*layout.notes, *notes),
        sheet=name,
        body=body,
        layout=layout,
    )


def _workbook(path: Path) -> Workbook:
    import fastexcel

    if not path.stat().st_size:
        raise MvpipeError(f"{path} is empty.")
    with open_seekable(path) as file:
        content = file.read()
    if not zipfile.is_zipfile(io.BytesIO(content)):
        raise MvpipeError(
            f"{path} is not an xlsx workbook: it may be cut short, locked by a password or "
            "in the old xls format. Save it again as xlsx or CSV."
        )
    check_size(path, archive := zipfile.ZipFile(io.BytesIO(content)))
    return Workbook(fastexcel.read_excel(content), archive)


def _load(path: Path, workbook: Workbook, name: str) -> Sheet:
    def view(dtype: Literal["string", "float", "boolean"]) -> "ExcelSheet":
        return workbook.reader.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

    strings, markup = view("string"), Markup.of(workbook.archive, name)
    check_width(path, strings.width)
    if not strings.width:
        nothing = pl.DataFrame(schema={"0": pl.String})
        return Sheet(
            nothing, pl.Series(dtype=pl.UInt32), pl.Series(dtype=pl.Boolean), set(), markup
        )
    batch, errors = strings.to_arrow_with_errors()
    columns, rounded = [], set()
    # fastexcel's text of a number is rounded, and its number of a text may be, so both are
    # needed. Only the cells that hold numbers or truth values have a boolean.
    views = pl.DataFrame(batch), view("float").to_polars(), view("boolean").to_polars()
    for position, (text, number, truth) in enumerate(zip(*views, strict=True)):
        numeric = truth.is_not_null() & ~text.is_in(["true", "false"])
        text = _as_typed(text)
        exact = number.cast(pl.String).str.strip_suffix(".0")
        if (large := numeric & (number.abs() >= EXACT_IN_FLOAT)).any():
            rounded.add(position)
            exact = exact.zip_with(~large | exact.str.contains("e"), exact + ".0")
        columns.append(trim(exact.zip_with(numeric, text)).replace("", None).alias(str(position)))
    for error in errors.errors if errors else ():
        kind = re.sub(r".*Error\((\w+)\).*", r"\1", error.detail)
        row, position = error.offset_position
        columns[position][row] = _ERRORS.get(kind, f"#{kind.upper()}!")
    cells = pl.DataFrame(columns)
    filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    cells = cells.filter(filled)
    comments = cells.select(is_comment(pl.first()).fill_null(False)).to_series()
    return Sheet(cells, filled.arg_true(), comments, rounded, markup)


def _as_typed(text: pl.Series) -> pl.Series:
    """Excel holds a coordinate typed as 45:30:00 as that many hours from the end of 1899."""
    early = text.str.contains(r"^(?:1899-12-31|1900-01-\d\d) \d\d:")
    if not early.any() or (text.str.contains(r"^\d{4}-\d\d-\d\d ") & ~early).any():
        return text
    days, hours = (text.str.slice(at, 2).cast(pl.Int64, strict=False) for at in (8, 11))
    typed = (days % 31 * 24 + hours).cast(pl.String).str.zfill(2) + text.str.slice(13)
    return typed.zip_with(early.fill_null(False), text)
