"""How text divides into records, and records into cells."""

import re
from dataclasses import dataclass

import polars as pl

LONGEST_RECORD = 1 << 20
SPACES, WIDE_SPACES, UNDIVIDED = " ", "  ", "\x1f"
_NAMES = {
    ",": "commas",
    ";": "semicolons",
    "\t": "tabs",
    "|": "pipes",
    SPACES: "spaces",
    WIDE_SPACES: "two or more spaces",
}
_QUOTED = """(?:"(?:[^"]|"")*"|'(?:[^']|'')*')"""
_LINE_END = re.compile(rb"\r\n?|\n|\Z")


@dataclass(frozen=True)
class Dialect:
    """A quote is special only around a whole cell; elsewhere it is text, such as arcseconds."""

    separator: str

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
        opening = rb'"(?<![^%s]")(?:[^"\r\n]++|"")*+[\r\n]' % self._before_cell
        return b'"' in data and re.search(opening, data) is not None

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

    def cells(self, text: pl.Series) -> pl.Series:
        """Each record as a list of cells, unquoted but still padded."""
        quoted = text.str.contains_any(['"', "'"]).any()
        if self.spaced:
            bare = r"\S+" if self.separator == SPACES else r"\S+(?: \S+)*"
            cells = text.str.extract_all(rf"{_QUOTED}(?:\s|$)|{bare}" if quoted else bare)
        elif quoted:
            end = pl.escape_regex(self.separator)
            cells = (text + self.separator).str.extract_all(f"(?s) *{_QUOTED} *{end}|.*?{end}")
            cells = cells.list.eval(pl.element().str.strip_suffix(self.separator))
        else:
            cells = text.str.split(self.separator)
        if not quoted:
            return cells
        cell = pl.element().str.strip_chars()
        inner = cell.str.slice(1).str.head(-1)
        inner = (
            pl.when(cell.str.starts_with('"'))
            .then(inner.str.replace_all('""', '"', literal=True))
            .otherwise(inner.str.replace_all("''", "'", literal=True))
        )
        return cells.list.eval(
            pl.when(cell.str.contains(f"^{_QUOTED}$")).then(inner).otherwise(cell)
        )

    def is_blank(self, text: pl.Expr) -> pl.Expr:
        """Whether a record has nothing in any cell."""
        return text.str.contains(rf'^(?:[\s\x00\x1a]|""|{pl.escape_regex(self.separator)})*$')

    def _record(self) -> re.Pattern[bytes]:
        end = rb"[ \t]" if self.spaced else re.escape(self.separator.encode())
        cell = rb'(?> *"(?:[^"]++|"")*+" *?(?=%s|[\r\n]|\Z)|(?:(?!%s)[^\r\n])*)' % (end, end)
        return re.compile(rb"(?>[ \t]*#[^\r\n]*|%s(?:%s%s)*+)(?:\r\n?|\n|\Z)" % (cell, end, cell))


def is_comment(text: pl.Expr) -> pl.Expr:
    """Lines that start with # or a Markdown fence, but not with a spreadsheet's error value."""
    error = r"^\s*#(?:N/A|DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?)"
    return text.str.contains(r"^\s*(?:#|```)") & ~text.str.contains(error)


def unix_lines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
