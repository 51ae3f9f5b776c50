"""Excel workbooks, whose cells are read as text so that the rules for text tables apply."""

import fnmatch
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import polars as pl

from mvpipe.catalog.formats.files import blame, choose_table, open_seekable
from mvpipe.catalog.source import Chunk, Source, Span
from mvpipe.catalog.text import totals
from mvpipe.catalog.text.cells import EXACT_IN_FLOAT, trim
from mvpipe.catalog.text.columns import Layout, check_width, infer_layout
from mvpipe.catalog.text.dialect import is_comment
from mvpipe.catalog.text.header import HEAD_ROWS, Header, Row, find_header
from mvpipe.config import Read
from mvpipe.errors import MvpipeError

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

MOST_UNPACKED_BYTES = 200_000_000
MOST_CELLS = 10_000_000
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"')
# The last cell of each row, for the writers that state no dimension.
_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"(?:[^<]++|<(?!c |/row>))*+</row>')
_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?"}


class Sheet(NamedTuple):
    """The rows that are not blank, their numbers from 0, and the columns with rounded integers."""

    cells: pl.DataFrame
    lines: pl.Series
    comments: pl.Series
    rounded: set[int]

    def header(self, known: Collection[str]) -> Header:
        cells = map(list, self.cells.head(HEAD_ROWS).fill_null("").rows())
        rows = list(map(Row, self.lines, cells, self.comments))
        for row in rows:
            row.cells[0] = row.cells[0].lstrip("# ") if row.comment else row.cells[0]
        return find_header(rows, known)

    def body(self, span: Span) -> tuple[pl.DataFrame, pl.Series]:
        alone = self.cells.select(pl.sum_horizontal(pl.all().is_not_null()) == 1).to_series()
        kept = self.lines.is_between(span.start, span.stop, closed="left") & ~(
            self.comments & alone
        )
        return self.cells.filter(kept), self.lines.filter(kept)


@dataclass(frozen=True, kw_only=True)
class SheetSource(Source):
    """Spans count rows of the sheet. There is only one, as a sheet cannot be read in part."""

    sheet: str
    body: Span
    layout: Layout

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
        names = dict(enumerate(workbook.sheet_names, 1))
        if read.table is None and len(names) > 1:
            # Empty sheets and sheets of notes are not tables.
            headers = {n: _load(path, workbook, names[n]).header(as_text) for n in names}
            filled = {n: names[n] for n in names if headers[n].data}
            names = {n: names[n] for n in filled if headers[n].numeric} or filled
        name = names[choose_table(path, names, read.table)]
        sheet = _load(path, workbook, name)
    header = sheet.header(as_text)
    body = Span(header.data[0].line, sheet.lines[-1] + 1) if header.data else Span(0, 0)
    (sample, lines), notes = sheet.body(body), []
    if totals.ends_with_totals(sample):
        body, sample = Span(body.start, lines[-1]), sample[:-1]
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


def _workbook(path: Path) -> "ExcelReader":
    import fastexcel

    if not path.stat().st_size:
        raise MvpipeError(f"{path} is empty.")
    with open_seekable(path) as file:
        if not zipfile.is_zipfile(file):
            raise MvpipeError(
                f"{path} is not an xlsx workbook: it may be cut short, locked by a password or "
                "in the old xls format. Save it again as xlsx or CSV."
            )
        _check_size(path, zipfile.ZipFile(file))
        file.seek(0)
        return fastexcel.read_excel(file.read())


def _check_size(path: Path, archive: zipfile.ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > MOST_UNPACKED_BYTES:
        raise MvpipeError(
            f"{path} unpacks to more than {MOST_UNPACKED_BYTES / 1e6:g} MB, the limit for xlsx. "
            "Save the sheet as CSV, which has none."
        )
    # A sheet is held as a full rectangle, so one stray cell can make it huge.
    for name in fnmatch.filter(archive.namelist(), "*/worksheets/*.xml"):
        with archive.open(name) as part:
            head = part.read(4096)
            corners = _DIMENSION.findall(head) or _CELL.findall(head + part.read())
        letters = max((letters for letters, _ in corners), key=lambda x: (len(x), x), default=b"")
        width = sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1]))
        if width and width * int(corners[-1][1]) > MOST_CELLS:
            raise MvpipeError(
                f"{path} has a sheet that reaches {(letters + corners[-1][1]).decode()}, past "
                f"the limit of {MOST_CELLS:,} cells. Clear stray cells, or save it as CSV."
            )


def _load(path: Path, workbook: "ExcelReader", name: str) -> Sheet:
    def view(dtype: Literal["string", "float", "boolean"]) -> "ExcelSheet":
        return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

    strings = view("string")
    check_width(path, strings.width)
    if not strings.width:
        nothing = pl.DataFrame(schema={"0": pl.String})
        return Sheet(nothing, pl.Series(dtype=pl.UInt32), pl.Series(dtype=pl.Boolean), set())
    batch, errors = strings.to_arrow_with_errors()
    columns, rounded = [], set()
    # fastexcel's text of a number is rounded, and its number of a text may be, so both are
    # needed. Only the cells that hold numbers or truth values have a boolean.
    views = pl.DataFrame(batch), view("float").to_polars(), view("boolean").to_polars()
    for position, (text, number, truth) in enumerate(zip(*views, strict=True)):
        numeric = truth.is_not_null() & ~text.is_in(["true", "false"])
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
    return Sheet(cells, filled.arg_true(), comments, rounded)
