"""Choosing the dialect under which the start of a file is a table."""

import re
from collections.abc import Collection
from pathlib import Path

import polars as pl

from mvpipe.catalog.text.cells import NUMBER, trim
from mvpipe.catalog.text.columns import check_width
from mvpipe.catalog.text.dialect import SPACES, UNDIVIDED, WIDE_SPACES, Dialect, is_comment
from mvpipe.catalog.text.header import HEAD_ROWS, Header, Row, find_header
from mvpipe.config import Read
from mvpipe.errors import MvpipeError

HEAD_CELLS = 200_000
SEPARATORS = ("\t", ";", "|", ",", SPACES, WIDE_SPACES)
ALIASES = {"\\t": "\t", "tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
ALIASES |= dict.fromkeys(["space", "spaces", "whitespace", r"\s+"], SPACES)
_EXCEL_HINT = re.compile(rb'(?i)"?sep=([\t -~])"?\1*(?=[\r\n])')
# These mark comments only above the table, as further down they may as well be flags.
_OTHER_COMMENT = r"^\s*(?:[%!]|//|;\s)"
_REMARK = r"""^([^"'#]*\s[-+]?[0-9.][^"'#]*)\s#\s.*"""


def sniff(path: Path, head: bytes, read: Read, known: Collection[str]) -> tuple[Dialect, Header]:
    def attempt(separator: str) -> tuple[Dialect, Header]:
        dialect = Dialect(separator)
        return dialect, find_header(_rows(path, head, dialect), known)

    given = read.separator and ALIASES.get(read.separator.lower(), read.separator)
    if hint := _EXCEL_HINT.match(head):
        given, head = given or hint[1].decode(), head[hint.end() :]
    if given:
        dialect, header = attempt(given)
    elif len(read.columns or ()) == 1:
        dialect, header = attempt(UNDIVIDED)
    else:
        tables: list[tuple[Dialect, Header]] = []
        for separator in SEPARATORS:
            if separator.encode() in head or (separator == SPACES and b"\t" in head):
                dialect, header = attempt(separator)
                if _is_table(dialect, header):
                    tables.append((dialect, header))
                    if all(_merit(tables[-1])):
                        break
        # Separators are in order of how seldom they occur by chance; a header outweighs that.
        dialect, header = max(tables, key=_merit) if tables else attempt(UNDIVIDED)
    if not header.names and not read.columns:
        _check_names(path, dialect, header)
    return dialect, header


def _merit(table: tuple[Dialect, Header]) -> tuple[bool, bool, bool]:
    _, header = table
    named = bool(header.names and header.numeric)
    return named and not header.short, header.regularity > 0.9, named


def _rows(path: Path, head: bytes, dialect: Dialect) -> list[Row]:
    text = pl.col("text")
    records = dialect.records(head).filter(~dialect.is_blank(text))
    marked = text.str.contains(_OTHER_COMMENT)
    if not dialect.spaced:  # "% fat" may be the first name
        marked &= ~text.str.contains(dialect.separator, literal=True)
    above = (~marked & ~is_comment(text)).cum_sum() == 0
    records = records.with_columns(comment=is_comment(text) | above)
    records = records.filter((~pl.col("comment")).cum_sum() <= HEAD_ROWS).head(20_000)
    row = text.str.replace(_REMARK, "$1") if dialect.spaced else text
    bare = (
        pl.when("comment")
        .then(text.str.replace(r"^(?:\s*(?:[%!;]+|//+))?[#` ]*", ""))
        .otherwise(row)
    )
    cells = dialect.cells(records.select(bare).to_series())
    counts = cells.list.len() * ~records["comment"]
    check_width(path, counts.sort().last() or 0)  # type: ignore[arg-type]
    kept = max(20, int((counts.cum_sum() <= HEAD_CELLS).sum()))
    lists = cells.head(kept).list.eval(trim(pl.element())).to_list()
    return list(map(Row, records["line"], lists, records["comment"]))


def _is_table(dialect: Dialect, header: Header) -> bool:
    if header.width < 2 or (header.data and header.regularity < 0.5 and not header.names):
        return False
    if dialect.separator == WIDE_SPACES and any(map(_is_numbers, header.names)):
        return False
    if dialect.separator == ",":
        return not _has_decimal_commas(header)
    return not (dialect.spaced and _is_list_of_names(header))


def _is_numbers(cell: str) -> bool:
    return " " in cell and all(re.match(NUMBER, word) for word in cell.split())


def _has_decimal_commas(header: Header) -> bool:
    """Whether every comma is within a number of a one-column or whitespace table."""
    lines = [",".join(row.cells).split() for row in header.data]
    one_column = header.width == 2 and header.short
    if not one_column and (any(header.names[1:]) or not all(len(line) > 1 for line in lines)):
        return False
    words = [word for line in lines for word in line if "," in word]
    return all(re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", word) for word in words)


def _is_list_of_names(header: Header) -> bool:
    """Whether spaces only divide the words of one column, as in "HD 1234" or "Gaia DR3 5678"."""
    prefixed = len(header.data) > 1 and len({row.cells[0] for row in header.data}) == 1
    if header.width == 2 and prefixed and 0 not in header.numeric:
        return all(row.cells[-1].isdigit() for row in header.data)
    if header.names and header.numeric and (all(header.names) or header.width > 2):
        return False
    if header.names and header.regularity == 1 and all(header.names):
        return False
    cells = [cell for row in header.data for cell in row.cells]
    decimals = sum(bool(re.match(NUMBER, cell)) and not cell.isdigit() for cell in cells)
    return 0 not in header.numeric and len(header.numeric) < 2 and 2 * decimals <= len(header.data)


def _check_names(path: Path, dialect: Dialect, header: Header) -> None:
    """Refuse to pass over a line that seems to be the header but does not fit the rows."""
    if not header.titles or not header.data:
        return
    last = header.titles[-1]
    # Coordinates written as "12 30 36" take three cells each.
    coordinates = any(re.fullmatch(r"(?i)_?ra_?(j2000)?", cell) for cell in last.cells)
    if last.line == header.data[0].line - 1 and (
        coordinates or 2 * last.filled >= max(3, header.width)
    ):
        raise MvpipeError(
            f"{path}, line {last.line + 1}: this has {len(last.cells)} names, but the rows below "
            f"have {header.width} cells when divided at {dialect}. Make the two agree, quoting "
            "any cell that holds the separator, or set read.separator or read.columns. If the "
            "line is a title, start it with #."
        )
