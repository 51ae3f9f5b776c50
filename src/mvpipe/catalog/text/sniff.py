"""Choosing the dialect under which the start of a file is a table."""

import re
from collections.abc import Callable, Collection
from itertools import pairwise
from pathlib import Path

import polars as pl

from mvpipe.catalog import sexagesimal
from mvpipe.catalog.text.alignment import printed_edges
from mvpipe.catalog.text.cells import NUMBER, trim
from mvpipe.catalog.text.columns import check_width
from mvpipe.catalog.text.dialect import SPACES, UNDIVIDED, WIDE_SPACES, Dialect, is_comment
from mvpipe.catalog.text.grid import Grid
from mvpipe.catalog.text.header import HEAD_ROWS, NAME, Header, Row, find_header
from mvpipe.config import Read
from mvpipe.errors import MvpipeError

HEAD_CELLS = 200_000
SEPARATORS = ("\t", ";", "|", ",", SPACES, WIDE_SPACES)
ALIASES = {"\\t": "\t", "tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
ALIASES |= dict.fromkeys(["space", "spaces", "whitespace", r"\s+"], SPACES)
_DECIMAL = re.compile(r"(?<!\S)[-+]?\d+\.\d+(?:[eE][-+]?\d+)?(?!\S)")
_EXCEL_HINT = re.compile(rb'(?i)"?sep=([\t -~])"?\1*(?=[\r\n])')
# These mark comments only above the table, as further down they may as well be flags.
_OTHER_COMMENT = r"^\s*(?:[%!]|//|;\s)"
_REMARK = r"""^([^"'#]*\s[-+]?[0-9.][^"'#]*)\s#\s.*"""
_REMARK_AFTER_NUMBER = r"""^((?:[^"'#]*[,;|\t])? *[-+]?[0-9][0-9.eE+-]*) +#\s+\D.*"""

Table = tuple[Dialect, Header]
Attempt = Callable[[Dialect, bytes], Table]


def sniff(path: Path, head: bytes, read: Read, known: Collection[str]) -> Table:
    def attempt(dialect: Dialect, head: bytes) -> Table:
        return dialect, find_header(_rows(path, head, dialect), known, read.missing)

    given = read.separator and ALIASES.get(read.separator.lower(), read.separator)
    if hint := _EXCEL_HINT.match(head):
        given, head = given or hint[1].decode(), head[hint.end() :]
    if given or len(read.columns or ()) == 1:
        table = attempt(Dialect(given or UNDIVIDED), head)
    else:
        table = _divided(head, attempt)
        table = _printed(head, attempt, table) or table
    dialect, header = _with_commas_in_names(head, attempt, table) or table
    if not header.names and not read.columns:
        _check_names(path, dialect, header)
    return dialect, header


def _divided(head: bytes, attempt: Attempt) -> Table:
    tables: list[Table] = []
    for separator in SEPARATORS:
        if separator.encode() in head or (separator == SPACES and b"\t" in head):
            table = attempt(Dialect(separator), head)
            if _is_table(*table):
                tables.append(table)
                if all(_merit(table)):
                    break
    if tables:
        # Separators are in order of how seldom they occur by chance; a header outweighs that.
        return max(tables, key=_merit)
    table = attempt(Dialect(UNDIVIDED), head)
    # Lines of several measurements are a ragged table, whose faults must be shown.
    rows = table[1].data
    lines = (row.cells[0] for row in rows if _DECIMAL.search(row.cells[0]))
    measured = sum(sum(bool(re.match(NUMBER, word)) for word in line.split()) > 1 for line in lines)
    return attempt(Dialect(SPACES), head) if 2 * measured > len(rows) else table


def _printed(head: bytes, attempt: Attempt, divided: Table) -> Table | None:
    """The table cut at fixed places, if spaces within its cells keep others from dividing it."""
    dialect, header = divided
    named = header.names and not header.short
    if dialect.separator == SPACES and named and _divides_well(head, dialect, header):
        return None
    if not (dialect.spaced or dialect.separator == UNDIVIDED):
        return None
    text = pl.col("text")
    lines = dialect.records(head).filter(
        ~dialect.is_blank(text), ~is_comment(text), ~text.str.contains(r"^\s*[-=]+\s*$")
    )["text"]
    if not (edges := printed_edges(lines)):
        return None
    table = attempt(Dialect(WIDE_SPACES, edges), head)
    # The first word of "Gaia DR3 123" may stand clear of its name, but an index does not repeat.
    firsts = [row.cells[0] for row in table[1].data]
    if "" in table[1].names[:1] and len(set(firsts)) < len(firsts) and edges[1:]:
        table = attempt(Dialect(WIDE_SPACES, edges[1:]), head)
    found = table[1]
    if not (found.names and found.numeric and found.regularity == 1):
        return None
    # Rows that only end early do not show that a gap is written as spaces.
    holes = any(not a and b for row in found.data for a, b in pairwise(row.cells))
    if named and header.names == found.names and not (holes or re.search(rb"--- +--", head)):
        return None
    quoted = any(re.fullmatch(r"""(["']).*\1""", cell) for row in found.data for cell in row.cells)
    if quoted or _is_lumped(found, words=True):
        return None
    # Dividing at spaces asks less of the rows further down, so it is kept if it does as well.
    return None if header.regularity == 1 and header.names == found.names else table


def _divides_well(head: bytes, dialect: Dialect, header: Header) -> bool:
    """Whether the first rows are full, or show by themselves which cells they lack."""
    if header.regularity == 1 or not header.data:
        return True
    grid = Grid(dialect, header.width)
    rows = grid.rows(head).filter(pl.col("line") >= header.data[0].line)
    return grid.fitted(rows).cells(rows.head(HEAD_ROWS))[1].is_empty()


def _with_commas_in_names(head: bytes, attempt: Attempt, table: Table) -> Table | None:
    """A whitespace table under names like "x, y, z", which numpy.savetxt writes as given."""
    dialect, header = table
    if dialect.separator not in (SPACES, "\t") or not header.data:
        return None
    if not all(name.endswith(",") for name in header.names[:-1]):
        return None
    start, lines = header.data[0].line, head.splitlines(keepends=True)
    above = re.sub(rb",[ \t]*", dialect.separator.encode(), b"".join(lines[:start]))
    _, found = attempt(dialect, above + b"".join(lines[start:]))
    return (dialect, found) if found.names and found.data[:1] == header.data[:1] else None


def _merit(table: Table) -> tuple[bool, bool, bool]:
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
    row = text.str.replace(_REMARK if dialect.spaced else _REMARK_AFTER_NUMBER, "$1")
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
    quoted = records["text"].str.starts_with('"')
    return list(map(Row, records["line"], lists, records["comment"], quoted))


def _is_table(dialect: Dialect, header: Header) -> bool:
    if header.width < 2 or (header.data and header.regularity < 0.5 and not header.names):
        return False
    if dialect.separator == WIDE_SPACES and any(map(_is_numbers, header.names)):
        return False
    # Stray tabs or double spaces divide a table of numbers in some places only.
    if (
        dialect.separator == WIDE_SPACES or (dialect.separator == "\t" and not header.names)
    ) and _is_lumped(header):
        return False
    if dialect.separator == ",":
        return not _has_decimal_commas(header)
    return not (dialect.spaced and _is_list_of_names(header))


def _is_numbers(cell: str) -> bool:
    return " " in cell and all(re.match(NUMBER, word) for word in cell.split())


def _is_lumped(header: Header, words: bool = False) -> bool:
    """Whether most rows have a cell that holds a measurement and more, and is no coordinate."""

    def lumped(cell: str) -> bool:
        several = _is_numbers(cell) or (words and " " in cell)
        return bool(several and _DECIMAL.search(cell) and not re.match(sexagesimal.PATTERN, cell))

    return 2 * sum(any(map(lumped, row.cells)) for row in header.data) > len(header.data)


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
    headed = not header.names and len(header.numeric) < header.width and _is_headed(header)
    if headed and not _decimals(header):
        return True
    prefixed = len(header.data) > 1 and len({row.cells[0] for row in header.data}) == 1
    if header.width == 2 and prefixed and 0 not in header.numeric:
        return all(row.cells[-1].isdigit() for row in header.data)
    if header.names and header.numeric and (all(header.names) or header.width > 2):
        return False
    if header.names and header.regularity == 1 and all(header.names):
        return False
    worded = 0 not in header.numeric and len(header.numeric) < 2
    return worded and 2 * _decimals(header) <= len(header.data)


def _decimals(header: Header) -> int:
    cells = (cell for row in header.data for cell in row.cells)
    return sum(bool(re.match(NUMBER, cell)) and not cell.isdigit() for cell in cells)


def _is_headed(header: Header) -> bool:
    """Whether the only line above the rows is a word such as "name", not a title like "Stars"."""
    above = [cell for row in header.titles for cell in row.cells]
    return len(above) == 1 and bool(NAME.fullmatch(above[0])) and above[0][-1] not in "sS"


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
