"""How text divides into records, and records into cells."""

import re
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

LONGEST_RECORD = 1 << 20
# Borders, and the last lines of psql, sqlcmd, TOPCAT's TST and ARFF.
FURNITURE = r"^(?:[-=+|\s]*(?:-{4}|===|\+-)[-=+|\s]*|\(\d+ rows?(?: affected)?\)|\[EOD\]|%)\s*$"
SPACES, WIDE_SPACES, UNDIVIDED = " ", "  ", "\x1f"
_NAMES = {
    ",": "commas",
    ";": "semicolons",
    "\t": "tabs",
    "|": "pipes",
    SPACES: "spaces",
    WIDE_SPACES: "two or more spaces",
}
# R's write.table and TOPCAT write a quote in a cell as \", but leave other backslashes alone.
_ESCAPED = r'"(?:[^"]*\\")+[^"]*"'
_DOUBLED = """"(?:[^"]|"")*"|'(?:[^']|'')*'"""
_LINE_END = re.compile(rb"\r\n?|\n|\Z")


@dataclass(frozen=True)
class Dialect:
    """A quote is special only around a whole cell; elsewhere it is text, such as arcseconds.

    edges: for a table printed in aligned columns, the offsets of the spaces that divide them.
    """

    separator: str
    edges: tuple[int, ...] = ()

    @property
    def spaced(self) -> bool:
        return self.separator in (SPACES, WIDE_SPACES)

    @property
    def _before_cell(self) -> bytes:
        return b" \t\r\n" + re.escape(self.separator.encode()[-1:])

    def __str__(self) -> str:
        return _NAMES.get(self.separator, f'"{self.separator}"')

    def has_single_quotes(self, data: bytes) -> bool:
        """Whether a cell starts with one."""
        return b"'" in data and re.search(rb"'(?<![^%s]')" % self._before_cell, data) is not None

    def may_wrap(self, data: bytes) -> bool:
        """False only if no cell holds a line break."""
        opening = rb'"(?<![^%s]")(?:[^"\r\n]++|""|(?<=\\)")*+[\r\n]' % self._before_cell
        return b'"' in data and re.search(opening, data) is not None

    def may_have_empty_row(self, data: bytes) -> bool:
        """False only if no line starts with an empty cell."""
        starts = () if self.spaced else (self.separator.encode(),)
        lines = b"\n" + unix_lines(data)
        return any(b"\n" + start in lines for start in (*starts, b'""'))

    def record_end(self, data: bytes, near: int) -> int:
        """The first end of a record past `near`, in data that start with a record."""
        line_end = next(_LINE_END.finditer(data, near)).end()
        if not self.may_wrap(data[max(0, near - LONGEST_RECORD) : line_end]):
            return line_end
        ends = (record.end() for record in self._record().finditer(data))
        return next((end for end in ends if end > near), len(data))

    def records(self, data: bytes) -> pl.DataFrame:
        """The `text` of each record, and the `line` where it starts, from 0."""
        data = unix_lines(data)
        if self.may_wrap(data):
            texts = [record.decode() for record in self._record().findall(data)]
            breaks = pl.col("text").str.count_matches("\n", literal=True)
            frame = pl.DataFrame({"text": texts})
            return frame.with_columns(
                pl.col("text").str.strip_suffix("\n"), line=breaks.cum_sum() - breaks
            )
        lines = pl.Series("text", [data.decode()]).str.split("\n").explode()
        return lines.to_frame().with_row_index("line")

    def cells(self, text: pl.Series, runs: bool = True) -> pl.Series:
        """Each record as a list of cells, unquoted but still padded.

        runs: whether spaces in a row divide once, rather than leave empty cells between them.
        """
        if self.edges:
            return self._slices(text)
        cells = self._divide(text, runs, _DOUBLED)
        if not text.str.contains('\\"', literal=True).any():
            return cells
        # A backslash escapes only where the record breaks RFC 4180, which "C:\dir\" does not.
        end = r"\s" if self.spaced else pl.escape_regex(self.separator)
        cell = f'(?: *(?:{_DOUBLED}) *|[^"{end}]*)'
        standard = text.str.contains(f"^{cell}(?:{end}{cell})*$")
        return cells.zip_with(standard, self._divide(text, runs, _ESCAPED, _DOUBLED))

    def _divide(self, text: pl.Series, runs: bool, *quotings: str) -> pl.Series:
        quoted, whole = text.str.contains_any(['"', "'"]).any(), f"(?:{'|'.join(quotings)})"
        if self.spaced and runs:
            bare = r"\S+" if self.separator == SPACES else r"\S+(?: \S+)*"
            cells = text.str.extract_all(rf"{whole}(?:\s|$)|{bare}" if quoted else bare)
        elif quoted:
            end, pad = pl.escape_regex(self.separator), "" if self.spaced else " *"
            cells = (text + self.separator).str.extract_all(f"(?s){pad}{whole}{pad}{end}|.*?{end}")
            cells = cells.list.eval(pl.element().str.strip_suffix(self.separator))
        else:
            cells = text.str.split(self.separator)
        if not quoted:
            return cells
        cell = pl.element().str.strip_chars()
        inner = cell.str.slice(1).str.head(-1)
        plain = (
            pl.when(cell.str.starts_with('"'))
            .then(inner.str.replace_all('""', '"', literal=True))
            .otherwise(inner.str.replace_all("''", "'", literal=True))
        )
        if _ESCAPED in quotings:
            unescaped = inner.str.replace_all(r"\"", '"', literal=True)
            plain = pl.when(cell.str.contains(f"^{_ESCAPED}$")).then(unescaped).otherwise(plain)
        return cells.list.eval(pl.when(cell.str.contains(f"^{whole}$")).then(plain).otherwise(cell))

    def is_blank(self, text: pl.Expr) -> pl.Expr:
        """Whether a record has nothing in any cell."""
        return text.str.contains(rf'^(?:[\s\x00\x1a]|""|{pl.escape_regex(self.separator)})*$')

    def _slices(self, text: pl.Series) -> pl.Series:
        """A line that writes over an edge stays whole, and so has too few cells."""
        line = pl.first()
        cells = [line.str.slice(a, b - a) for a, b in pairwise((0, *self.edges, LONGEST_RECORD))]
        fits = pl.all_horizontal(line.str.slice(at, 1).is_in(["", " "]) for at in self.edges)
        divided = pl.when(fits).then(pl.concat_list(cells)).otherwise(pl.concat_list(line))
        return text.to_frame().select(divided).to_series()

    def _record(self) -> re.Pattern[bytes]:
        end = rb"[ \t]" if self.spaced else re.escape(self.separator.encode())
        quoted = rb'"(?:[^"]++|"")*+"|"(?:[^"]++|(?<=\\)")*+"'
        cell = rb"(?> *(?:%s) *?(?=%s|[\r\n]|\Z)|(?:(?!%s)[^\r\n])*)" % (quoted, end, end)
        return re.compile(rb"(?>[ \t]*#[^\r\n]*|%s(?:%s%s)*+)(?:\r\n?|\n|\Z)" % (cell, end, cell))


def is_comment(text: pl.Expr) -> pl.Expr:
    """Lines that start with # or a Markdown fence, but not with a spreadsheet's error value."""
    error = r"^\s*#(?:N/A|DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?)"
    return text.str.contains(r"^\s*(?:#|```)") & ~text.str.contains(error)


def unix_lines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
