"""VOTables. astropy parses the XML and decodes binary rows.

Cells of TABLEDATA are taken as text, because astropy turns an unreadable number into a gap, an
overflowing one into the largest that fits and, before VOTable 1.3, an empty integer into 0.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from astropy.utils.xml.iterparser import get_xml_iterator

from mvpipe.catalog.formats.cells import ARRAY, Field, from_numpy
from mvpipe.catalog.formats.files import check_size, choose_table, open_stream
from mvpipe.catalog.formats.typed import Stored, chunk_rows
from mvpipe.catalog.source import Caution, Span
from mvpipe.config import Read
from mvpipe.errors import MvpipeError

DTYPES = {
    "boolean": pl.Boolean(),
    "bit": pl.Boolean(),
    "unsignedByte": pl.UInt8(),
    "short": pl.Int16(),
    "int": pl.Int32(),
    "long": pl.Int64(),
    "float": pl.Float32(),
    "double": pl.Float64(),
}
ENCODINGS = ("TABLEDATA", "BINARY", "BINARY2", "FITS", "PARQUET")

# Whether an element starts or ends, its tag, its attributes or else its text, (line, column).
Event = tuple[bool, str, Any, tuple[int, int]]


@dataclass
class Outline:
    """A TABLE element without its rows; `fields` holds the attributes of each FIELD."""

    name: str
    fields: list[dict[str, str]] = field(default_factory=list)
    encoding: str | None = None


def describe(path: Path, read: Read) -> Stored:
    outlines, notes = _outlines(path)
    filled = [number for number, table in enumerate(outlines) if table.encoding]
    numbers = dict(enumerate(filled or range(len(outlines)), 1))
    names = {nth: outlines[number].name for nth, number in numbers.items()}
    number = numbers[choose_table(path, names, read.table)]
    is_text = outlines[number].encoding in (None, "TABLEDATA")
    fields = [_field(attributes, is_text) for attributes in outlines[number].fields]
    if is_text:
        return Stored(fields, partial(_text_frames, path, number, len(fields)), notes=notes)
    rows = len(_decoded(path, path.stat().st_mtime_ns, number))
    return Stored(fields, partial(_binary_frames, path, number), rows, notes)


@contextmanager
def _events(path: Path) -> Iterator[Iterator[Event]]:
    with open_stream(path) as stream, get_xml_iterator(stream.read) as events:
        yield events


def _outlines(path: Path) -> tuple[list[Outline], tuple[str, ...]]:
    check_size(path, "Download it as FITS or CSV, or in several parts.")
    tables: list[Outline] = []
    by_id: dict[str, Outline] = {}
    notes: tuple[str, ...] = ()
    column: dict[str, str] | None = None
    status = None
    with _events(path) as events:
        for start, tag, data, _ in events:
            if tag == "TD":
                continue
            if not start:
                if tag == "DESCRIPTION" and column is not None:
                    column["description"] = " ".join(data.split())
                elif tag == "FIELD":
                    column = None
                elif tag == "INFO" and status == "ERROR":
                    raise MvpipeError(f"{path} holds an error from the archive: {data[:300]}")
                elif tag == "INFO" and status == "OVERFLOW":
                    notes = (Caution("The archive cut the result short at its limit on rows."),)
            elif tag == "INFO":
                status = data.get("value") if data.get("name") == "QUERY_STATUS" else None
            elif tag == "TABLE":
                tables.append(Outline(data.get("name") or data.get("ID", "")))
                if "ref" in data and data["ref"] in by_id:
                    tables[-1].fields = by_id[data["ref"]].fields
                by_id[data.get("ID", "")] = tables[-1]
            elif tag == "FIELD" and tables:
                tables[-1].fields.append(column := dict(data))
            elif tag == "VALUES" and column is not None and "null" in data:
                column["null"] = data["null"]
            elif tag in ENCODINGS:
                tables[-1].encoding = tag
            elif tag == "STREAM" and "href" in data:
                raise MvpipeError(
                    f"{path} keeps its rows elsewhere, at {data['href']}, and mvpipe follows no "
                    "link. Get the table with its rows inside."
                )
    return tables, notes


def _field(attributes: dict[str, str], is_text: bool) -> Field:
    declared, size = attributes.get("datatype", "char"), attributes.get("arraysize", "1")
    dtype = DTYPES.get(declared, ARRAY) if size == "1" else ARRAY
    if declared in ("char", "unicodeChar", "string") and "x" not in size:
        dtype = pl.String()
    return Field(
        attributes.get("name") or attributes.get("ID", ""),
        dtype,
        unit=attributes.get("unit", "").strip("-"),
        description=attributes.get("description", ""),
        ucd=attributes.get("ucd", ""),
        nulls=(attributes["null"],) if "null" in attributes else (),
        is_text=is_text,
    )


def _text_frames(
    path: Path, number: int, count: int, wanted: Sequence[int], span: Span
) -> Iterator[pl.DataFrame]:
    def frame() -> pl.DataFrame:
        columns = {str(n): pl.Series(cells[n::count], dtype=pl.String) for n in wanted}
        places = pl.DataFrame({"line": lines, **columns}, schema_overrides={"line": pl.Int64})
        found = pl.DataFrame(
            broken, {"row": pl.UInt32, "record": pl.String, "reason": pl.String}, orient="row"
        )
        return places.with_row_index("row").join(found, "row", "left", maintain_order="left")

    cells: list[str | None] = []
    lines: list[int] = []
    broken: list[tuple[int, str, str]] = []
    rows = chunk_rows(count) // 4 + 1  # a cell is a Python string here, so hold fewer
    with _events(path) as events:
        tables = (None for start, tag, _, _ in events if start and tag == "TABLE")
        for _ in range(number + 1):
            next(tables)
        for start, tag, data, place in events:
            if start:
                if tag == "TR":
                    lines.append(place[0])
            elif tag == "TD":
                cells.append(data)
            elif tag == "TR":
                if len(cells) != len(lines) * count:
                    row = cells[(first := (len(lines) - 1) * count) :]
                    reason = f"has {len(row)} cells where the header declares {count}"
                    broken.append((len(lines) - 1, " ".join(map(str, row)), reason))
                    cells[first:] = [None] * count
                if len(lines) == rows:
                    yield frame()
                    cells, lines, broken = [], [], []
            elif tag == "TABLE":
                break
    yield frame()


@lru_cache(maxsize=1)
def _decoded(path: Path, modified: int, number: int) -> np.ma.MaskedArray:
    """The rows of a binary table, kept so that describing it and reading it decode it once."""
    from astropy.io import votable

    with warnings.catch_warnings(action="ignore"), open_stream(path) as stream:
        document = votable.parse(stream.read, table_number=number, verify="ignore")
    return document.get_table_by_index(number).array


def _binary_frames(
    path: Path, number: int, wanted: Sequence[int], span: Span
) -> Iterator[pl.DataFrame]:
    table = _decoded(path, path.stat().st_mtime_ns, number)[span.start : span.stop]
    columns = {}
    for n in wanted:
        cells = table[(table.dtype.names or ())[n]].reshape(len(table))
        values = cells.data.astype(str) if cells.dtype == object else cells.data
        columns[str(n)] = from_numpy(values, np.ma.getmaskarray(cells))
    yield from pl.DataFrame(columns).iter_slices(chunk_rows(len(wanted)))
