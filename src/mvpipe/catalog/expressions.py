"""`derive` and `where`: SQL expressions that see one row at a time and nothing else.

Polars SQL can open files and aggregate over whichever batch it is given. So the user's text never
reaches it: the query is rebuilt from known tokens, with our own names for the columns.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import polars as pl

from mvpipe.catalog.names import find, resolve
from mvpipe.errors import MvpipeError, suggest

MAX_TOKENS = 20_000
MAX_OPERATIONS = 500  # Polars recurses once for each

FUNCTIONS = re.split(
    r"\s+",
    """ABS CBRT CEIL CEILING DIV EXP FLOOR LN LOG LOG2 LOG10 LOG1P MOD PI POW POWER ROUND SIGN SQRT
    TRUNC ACOS ACOSD ASIN ASIND ATAN ATAND ATAN2 ATAN2D COS COSD COT COTD SIN SIND TAN TAND DEGREES
    RADIANS CAST TRY_CAST COALESCE GREATEST IF IFNULL LEAST NULLIF BIT_AND BIT_OR BIT_XOR BIT_COUNT
    CONCAT CONCAT_WS ENDS_WITH STARTS_WITH LEFT RIGHT LENGTH LOWER UPPER INITCAP LTRIM RTRIM TRIM
    REPLACE REGEXP_LIKE SPLIT_PART STRPOS SUBSTR SUBSTRING DATE_PART STRFTIME""",
)
KEYWORD = re.compile(
    "AND|AS|BETWEEN|CASE|ELSE|END|FALSE|ILIKE|IN|IS|LIKE|NOT|NULL|OR|PRECISION|THEN|TRUE|WHEN"
)
BIT = re.compile(r"2 \) , ([0-9]{1,2}) \)")
TOKEN = re.compile(
    r"""(?P<comment> --.* )
    | (?P<decimal> ([0-9]+\.[0-9]* | \.[0-9]+) (?![0-9eE]) )
    | (?P<literal> ([0-9]+\.?[0-9]* | \.[0-9]+) ([eE][+-]?[0-9]+)? | '([^']|'')*' )
    | (?P<word> [^\W\d]\w* )
    | (?P<quoted> "([^"]|"")*" | `[^`]*` )
    | (?P<symbol> <= | >= | <> | != | == | \|\| | :: | // | [-+*/%<>=(),&|~] )
    | (?P<stray> \S )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Expression:
    """where: starts its error messages. columns: as typed; `sql` calls them c0, c1 and so on."""

    where: str
    sql: str
    columns: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, where: str) -> Self:
        tokens = [token for token in TOKEN.finditer(text) if token.lastgroup != "comment"]
        words = [token[0].upper() for token in tokens]
        _check_shape(words, where)
        sql: list[str] = []
        columns: dict[str, int] = {}
        for token, before, after in zip(tokens, ["", *words], [*words[1:], ""], strict=False):
            kind, word = token.lastgroup, token[0]
            if kind == "stray":
                hint = "Write POWER(x, y)." if word == "^" else 'Quote odd column names: "B-V".'
                raise MvpipeError(f"{where}: unexpected {word} in {text}. {hint}")
            if kind == "decimal":
                word += "e0"  # or Polars would compute in fixed point
            elif kind == "word" and (KEYWORD.fullmatch(word.upper()) or before in ("AS", "::")):
                pass
            elif kind == "word" and after == "(":
                if word.upper() not in FUNCTIONS:
                    hint = suggest(word, FUNCTIONS)
                    raise MvpipeError(f"{where}: {word} is not a function of one row. {hint}")
            elif kind in ("word", "quoted"):
                name = word[1:-1].replace('""', '"') if kind == "quoted" else word
                word = f"c{columns.setdefault(name, len(columns))}"
            sql.append(word)
        return cls(where, " ".join(sql), tuple(columns))

    def inputs(self, columns: Collection[str]) -> list[str]:
        """Those of a table's columns that this reads."""
        return [resolve(name, columns, self.where) for name in self.columns]

    def evaluate(self, table: pl.DataFrame) -> pl.Series:
        """A value for each row, null where it is not a number."""
        names = self.inputs(table.columns)
        inputs = [_widened(table[name].alias(f"c{i}")) for i, name in enumerate(names)]
        rows = pl.LazyFrame(inputs or [pl.repeat(None, len(table), eager=True)])
        sql = _with_real_powers(self.sql)
        try:
            query = pl.SQLContext(rows=rows).execute(f"SELECT *, ({sql}) AS value FROM rows")
            values = query.select("value").collect(engine="in-memory").to_series()
            if values.dtype == pl.Int128:  # from ids; Arrow has no such type
                values = values.cast(pl.Int64)
        except pl.exceptions.PolarsError as error:
            problem = str(error).splitlines()[0].rstrip(".")
            for i, name in enumerate(names):
                problem = name.join(re.split(rf"\bc{i}\b", problem))
            raise MvpipeError(f"{self.where} cannot be computed: {problem}.") from None
        return values.fill_nan(None) if values.dtype.is_float() else values

    def holds(self, table: pl.DataFrame) -> pl.Series:
        """Whether each row meets this condition; as in SQL, a gap does not."""
        values = self.evaluate(table)
        if values.dtype != pl.Boolean:
            raise MvpipeError(f"{self.where} must be true or false for each row, as in x > 0.")
        return values.fill_null(False)


def apply_derive(table: pl.DataFrame, derive: Mapping[str, str]) -> pl.DataFrame:
    """The table with each derived column added in turn, or put in place of its namesake."""
    for name, text in derive.items():
        values = Expression.parse(text, f"derive.{name}").evaluate(table)
        table = table.with_columns(values.alias(name))
    return table


def steps_behind(columns: Collection[str], derive: Mapping[str, str]) -> dict[str, str]:
    """The part of `derive` that these columns depend on, in order."""
    return _trace(columns, derive)[0]


def raw_columns(columns: Collection[str], derive: Mapping[str, str]) -> list[str]:
    """The names to `resolve` in a raw table so that `apply_derive` can give these columns."""
    return _trace(columns, derive)[1]


def _trace(columns: Collection[str], derive: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    needed, steps = list(columns), {}
    for name, text in reversed(list(derive.items())):
        where = f"derive.{name}"
        if met := [column for column in needed if find(column, derive, where) == name]:
            steps[name] = text
            needed = [column for column in needed if column not in met]
            needed += Expression.parse(text, where).columns
    return dict(reversed(steps.items())), list(dict.fromkeys(needed))


def _check_shape(words: list[str], where: str) -> None:
    if refused := next((word for word in words if word in ("FROM", "SELECT", "OVER")), None):
        raise MvpipeError(
            f"{where}: {refused} is not allowed, as an expression sees only its own row. "
            "Put a column of that name in double quotes."
        )
    operations = sum(word in ("(", "AND", "OR", "NOT", "WHEN", *"+-*/%&|") for word in words)
    if len(words) > MAX_TOKENS or operations > MAX_OPERATIONS:
        raise MvpipeError(f"{where} is too long. Split it into several derived columns.")
    depth = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if depth < 0:
            break
    if depth:
        raise MvpipeError(f"{where}: its parentheses do not match.")


def _with_real_powers(sql: str) -> str:
    """In whole numbers, Polars would wrap POWER(10, 10) around and refuse POWER(10, -1).

    POWER(2, 35) and its like are written out, so that they stay exact for bit masks and ids.
    """
    words: list[str] = []
    calls: list[int] = []  # where each open parenthesis is
    for token in TOKEN.finditer(sql):
        words.append(word := token[0])
        if word == "(":
            calls.append(len(words) - 1)
        elif word in (",", ")") and calls:
            start = calls[-1] if word == "," else calls.pop()
            if not start or words[start - 1].upper() not in ("POW", "POWER"):
                continue
            if word == ",":
                words[start], words[-1] = "( 0e0 + (", ") ,"
            elif (bit := BIT.fullmatch(" ".join(words[start + 1 :]))) and int(bit[1]) < 63:
                words[start - 1 :] = [str(2 ** int(bit[1]))]
    return " ".join(words)


def _widened(values: pl.Series) -> pl.Series:
    """Narrow integers would wrap around in products and differences."""
    narrow = (pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32)
    return values.cast(pl.Int64) if values.dtype in narrow else values
