"""VizieR's text exports: several tables in a file, each described on # lines above it."""

import re
from typing import NamedTuple

import polars as pl

from mvpipe.catalog.formats.files import choose_table
from mvpipe.catalog.source import Column, Span
from mvpipe.catalog.text.content import END, Content
from mvpipe.catalog.text.dialect import UNDIVIDED, Dialect, unix_lines

_TABLE = re.compile(rb"#Table\t([^\r\n:]*)")
_NAME = re.compile(r"^#Name: *(.*)", re.MULTILINE)
_COLUMN = re.compile(
    r"^#Column\t(?P<name>[^\t]*)\t\((?P<repeat>\d*)(?P<type>\w?)(?P<width>\d*)[^\t\n]*"
    r"\t?(?P<description>.*?)(?:\[ucd=(?P<ucd>[^\]]*)\])?[ \t]*$",
    re.MULTILINE,
)


class Table(NamedTuple):
    span: Span
    columns: dict[str, Column]


def is_vizier(head: bytes) -> bool:
    return _TABLE.search(head) is not None and b"#Column\t" in head


def find_table(content: Content, wanted: int | str | None) -> Table:
    """The table that `read.table` asks for."""
    starts, offset = [], 0
    for block in content.blocks(Span(0, END), Dialect(UNDIVIDED)):
        starts += [offset + match.start() for match in _TABLE.finditer(block)]
        offset += len(block)
    tables, names = [], []
    for span in map(Span, starts, [*starts[1:], offset]):
        head = unix_lines(next(content.blocks(span, Dialect(UNDIVIDED), 1 << 20))).decode()
        # A search of several catalogs also describes those in which it found nothing.
        if re.search(r"^[^#\s]", head, re.MULTILINE):
            columns = map(_column, _COLUMN.finditer(head))
            tables.append(Table(span, {column.name: column for column in columns}))
            names.append(name[1].strip() if (name := _NAME.search(head)) else "")
    return tables[choose_table(content.path, dict(enumerate(names, 1)), wanted) - 1]


def _column(match: re.Match[str]) -> Column:
    """The Fortran format tells text from numbers, and which integers are too long for a float."""
    dtype: pl.DataType = pl.Float64()
    if match["repeat"] or match["type"].upper() not in ("I", "F", "E", "D"):
        dtype = pl.String() if match["type"] else pl.Null()
    elif match["type"].upper() == "I" and int(match["width"] or 0) > 15:
        dtype = pl.Int64()
    description = re.sub(r"^\?(=\S*)?|\[NULL integer[^\]]*\]", "", match["description"]).strip()
    return Column(match["name"], dtype, description=description, ucd=match["ucd"] or "")
