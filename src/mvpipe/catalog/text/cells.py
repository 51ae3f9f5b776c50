"""What the cells of a column mean: numbers, coordinates, text or gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

import polars as pl

from mvpipe.catalog import sexagesimal
from mvpipe.catalog.source import FAULTS, Column, id_gaps, in_either_precision

GAPS = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "nan", "NaN"]
GAPS += ["--", "---", "~", "\\N"]
# These could be labels, so they are gaps only among numbers, where letter case does not matter.
NUMBER_GAPS = r"(?i)^(?:[-–—.…?~]*|#?n/?a|n\.a\.?|<na>|[-+]?nan|null|none|indef|\\n)$"
NUMBER = r"^[-+−]?(?:[0-9][0-9,.'\u00a0\u202f]*|[.,][0-9]+)(?:[eEdD][-+−]?[0-9]+)?$"
EXACT_IN_FLOAT = 2**53
LONG_DIGITS = 16
_WHOLE = r"^[-+]?[0-9]+$"
# Long whole numbers with a .0 or in groups of three, which are not to be rounded either.
_LONG_RESPELLED = r"^[0-9]{16,}[.,]0*$|^[0-9]{1,3}(?:[^0-9][0-9]{3}){5}"
_EITHER_WAY = r"^[-+]?[1-9][0-9]{0,2}[%s][0-9]{3}$"
_GROUPED = r"^[-+]?[1-9][0-9]{0,2}(?:[%s][0-9]{3})+(?:[%s][0-9]*)?$"
# A number with a mark, such as <2.5 or 12.4:, or the stars of one too wide for a Fortran format.
_FLAGGED = r"^(?:[^\w\s]{0,2}\s?[-+]?[0-9]*[.,]?[0-9]+\s?[^\w\s]{0,2}|\*{3,})$"

# A "whole" column is held as floats in case a decimal comes later; a "long" one cannot be.
Kind = Literal["number", "whole", "long", "angle", "text"]
Cells = TypeVar("Cells", pl.Series, pl.Expr)


@dataclass(frozen=True)
class Field:
    """A column, its place among the cells of a record, and how to read it."""

    column: Column
    position: int
    kind: Kind
    usual_gap: str = ""
    degrees: pl.Expr | None = field(default=None, compare=False)
    is_id: bool = False


@dataclass(frozen=True)
class Notation:
    """How one file writes numbers and gaps."""

    missing: tuple[str, ...] = ()
    decimal_comma: bool = False

    def with_decimal_mark(self, samples: Sequence[pl.Series]) -> "Notation":
        """Choose the mark that decides how 1,234 and 1.234 read."""
        cells = trim(pl.concat([pl.Series(dtype=pl.String), *samples]))
        commas = cells.filter(cells.str.contains(r"^[-+−]?[0-9.]*,[0-9]+(?:[eE][-+]?[0-9]+)?$"))
        certain = (~commas.str.contains(_EITHER_WAY % ",")).sum()
        points = cells.str.contains(r"^[-+−]?[0-9,]*\.[0-9]+").sum()
        return replace(self, decimal_comma=certain > points)

    def texts(self, cells: pl.Series) -> pl.Series:
        """Trimmed cells, with null for gaps."""
        cells = trim(cells)
        gap = cells.is_in([*GAPS, *(value.strip() for value in self.missing)])
        return cells.set(gap, None) if gap.any() else cells

    def values(self, cells: pl.Series) -> pl.Series:
        """The cells that would not be gaps in a column of numbers."""
        texts = self.texts(cells)
        return texts.filter(~texts.str.contains(NUMBER_GAPS))

    def blank_placeholders(self, numbers: pl.Series) -> pl.Series:
        """Null for NaN and for `missing`, so that -9999 also stands for -9999.0."""
        if numbers.dtype.is_float():
            numbers = numbers.fill_nan(None)
        if self.missing:
            listed = self.plain(trim(pl.Series(self.missing)), lenient=True)
            listed = in_either_precision(listed.cast(numbers.dtype, strict=False).drop_nulls())
            numbers = numbers.set(numbers.is_in(listed.implode()), None)
        return numbers

    def plain(self, texts: pl.Series, lenient: bool = False) -> pl.Series:
        """Numbers respelled as polars reads them, with null for a guess unless `lenient`."""
        text = (
            pl.first()
            .str.replace_all("−", "-")
            .str.replace(r"(\.[0-9]*)[dD]([-+]?[0-9]+)$", "${1}e$2")
        )
        doubtful = "," if not self.decimal_comma else "."
        text = (
            pl.when(text.str.contains(_EITHER_WAY % doubtful) & (not lenient))
            .then(None)
            .when(text.str.contains(_EITHER_WAY % ",."))
            .then(text)
            .when(text.str.contains(_GROUPED % (",'\u00a0\u202f", ".")))
            .then(text.str.replace_all("[,'\u00a0\u202f]", ""))
            .when(text.str.contains(_GROUPED % (".'\u00a0\u202f", ",")))
            .then(text.str.replace_all("[.'\u00a0\u202f]", ""))
            .otherwise(text)
        )
        return texts.to_frame().select(text.str.replace(",", ".", literal=True)).to_series()

    def read(self, field: Field, cells: pl.Series) -> tuple[pl.Series, pl.DataFrame]:
        """The values of a column, and its faults."""
        gaps = replace(self, missing=id_gaps(self.missing)) if field.is_id else self
        texts = gaps.texts(cells)
        if field.kind == "text":
            return texts, FAULTS.to_frame()
        if field.degrees is not None:
            values = texts.to_frame("text").select(field.degrees).to_series()
        else:
            values = self._numbers(texts, field)
        value = pl.col("value")
        reason = (
            pl.when(field.kind == "angle")
            .then(pl.lit("is not a sexagesimal coordinate like the others"))
            .when(value.str.contains(_WHOLE))
            .then(pl.lit("has too many digits for this column to hold exactly"))
            .when(value.str.replace("−", "-").str.contains(_EITHER_WAY % ",."))
            .then(pl.lit("is ambiguous: its separator could mark thousands or decimals"))
            .when(value.cast(pl.Float64, strict=False).is_not_null())
            .then(pl.lit("is not written as a whole number, unlike the long ones of this column"))
            .otherwise(pl.lit("is not a number"))
        )
        rows = (values.is_null() & texts.is_not_null()).arg_true()
        faults = FAULTS.to_frame()
        if len(rows):
            faults = (
                pl.DataFrame({"row": rows, "value": texts.gather(rows)})
                .filter(~value.str.contains(NUMBER_GAPS))
                .select("row", column=pl.lit(field.column.name), value=value, reason=reason)
                .cast(FAULTS)
            )
        return values if field.kind == "angle" else gaps.blank_placeholders(values), faults

    def _numbers(self, texts: pl.Series, field: Field) -> pl.Series:
        dtype = field.column.dtype
        if self.decimal_comma or texts.cast(dtype, strict=False).null_count() > texts.null_count():
            unusual = texts.str.contains(r"[^-+0-9eE]" if self.decimal_comma else r"[^-+0-9.eE]")
            rows = unusual.arg_true()
            texts = texts.clone().scatter(rows, self.plain(texts.gather(rows)))
            if field.kind == "long":
                texts = texts.str.replace(r"\.0*$", "")
        numbers = texts.cast(dtype, strict=False)
        if field.kind == "whole" and may_be_rounded(numbers):
            same = texts.cast(pl.Int128, strict=False).eq_missing(
                numbers.cast(pl.Int128, strict=False)
            )
            numbers = numbers.set(texts.str.contains(_WHOLE) & ~same, None)
        return numbers

    def infer(self, column: Column, position: int, cells: pl.Series, as_text: bool) -> Field:
        """The field of a column with these cells. A dtype other than Null was declared."""
        text = Field(replace(column, dtype=pl.String()), position, "text")
        if as_text:
            return text
        values = self.values(cells)
        written = values.cast(pl.Float64, strict=False).is_not_null() | values.str.contains(NUMBER)
        numbers, others = values.filter(written), values.filter(~written)
        if len(others) > len(numbers):
            degrees = sexagesimal.degrees(column, values, pl.col("text"))
            if degrees is not None:
                angle = replace(column, dtype=pl.Float64(), unit="deg")
                return Field(angle, position, "angle", degrees=degrees)
        if column.dtype == pl.String:
            return text
        only_marks = values.is_empty() and self.texts(cells).count()
        if column.dtype == pl.Null and (only_marks or not self._mostly(numbers, others)):
            return text
        if numbers.str.contains(_LONG_RESPELLED).any():
            digits = self.plain(numbers).str.replace(r"\.0*$", "")
            numbers = numbers if digits.cast(pl.Int64, strict=False).has_nulls() else digits
        whole = numbers.filter(numbers.str.contains(_WHOLE))
        long = whole.filter(whole.str.strip_chars_start("+-0").str.len_bytes() >= LONG_DIGITS)
        decimals = len(numbers) - len(whole)
        kind: Kind = "number" if decimals > len(whole) else "whole"
        if len(long) > decimals or column.dtype == pl.Int64:
            if long.cast(pl.Int64, strict=False).has_nulls():
                return text
            kind = "long"
        gaps = cells.filter(cells.str.contains(NUMBER_GAPS) & (cells != "")).mode().sort()
        dtype = pl.Int64() if kind == "long" else pl.Float64()
        return Field(replace(column, dtype=dtype), position, kind, gaps[0] if len(gaps) else "")

    def _mostly(self, numbers: pl.Series, others: pl.Series) -> bool:
        """Whether the cells that are not numbers are blemishes, not a sign of names or codes."""
        if others.is_empty() and numbers.cast(pl.Float64, strict=False).null_count() == 0:
            return True
        # Dates and lists, such as 1.2.2024 and 1,2,5, are made of the same characters.
        readable = self.plain(numbers, lenient=True).cast(pl.Float64, strict=False)
        count = readable.count()
        others = pl.concat([others, numbers.filter(readable.is_null())])
        words = others.filter(~others.str.contains(_FLAGGED))
        few = 10 * len(words) <= count or (len(words) <= count and words.n_unique() <= 3)
        return few and 10 * count >= len(others)


def trim(cells: Cells) -> Cells:
    return cells.str.strip_chars(" \t\r\n\u00a0\u200b\u3000\0")


def may_be_rounded(numbers: pl.Series) -> bool:
    return (numbers.abs() >= EXACT_IN_FLOAT).any()


def faults_of(records: pl.Series, bad: pl.Series, reason: str | pl.Series) -> pl.DataFrame:
    """Faults of whole records, shown by the start of their text."""
    frame = pl.DataFrame({"value": records, "bad": bad}).with_columns(reason=pl.lit(reason))
    value = pl.col("value").str.strip_chars().str.head(200)
    frame = frame.with_row_index("row").filter("bad")
    return frame.select("row", column=None, value=value, reason="reason").cast(FAULTS)
