"""Remarks after the last cell of a delimited row: "5.1,3.5,setosa # an odd one"."""

from dataclasses import dataclass

import polars as pl

from mvpipe.catalog.text.cells import NUMBER
from mvpipe.catalog.text.dialect import Dialect

REMARK_OR_TEXT = "could end with a remark or with text; quote the last cell, or drop the remark"
PROSE_WORDS = 4
# The first # outside quotes that has a space beside it and is not a number sign, as in "Lot #12".
_ENDING = (
    r'^(?P<row>(?:[^"]|\d"|"[^"]*")*?)'
    r"(?:(?P<plain>\s#+\s+(?:\D|\d\S*\s+\S))|\s#[^\d\s]|#\s+\D)"
)


@dataclass(frozen=True)
class Remarks:
    """shapes: the cells of the last column that have no #, with 0 for each run of digits."""

    dialect: Dialect
    width: int
    shapes: tuple[str, ...]

    @classmethod
    def of(cls, dialect: Dialect, width: int, cells: pl.Series) -> "Remarks | None":
        """From the first rows. None if they end with sentences, in which a # is just a sign."""
        last = cells.filter(cells.list.len() == width).list.last().str.strip_chars()
        last = last.filter(~last.str.contains("#"))
        written = last.filter(last != "")
        if 2 * (written.str.count_matches(r"\S+") >= PROSE_WORDS).sum() > len(written):
            return None
        return cls(dialect, width, tuple(_shape(last).unique().sort()))

    def strip(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with no remark in their `cells`, and a `reason` where one is in doubt.

        A remark is certain after a number, a quoted cell or a cell like others of its column,
        unless it could be a hashtag. After any other text, only " # words" is suspect.
        """
        marked = rows["text"].str.contains("#").arg_true()
        row, plain = rows["text"].gather(marked).str.extract_groups(_ENDING).struct.unnest()
        cells = self.dialect.cells(row.str.strip_chars_end(" "))
        last = cells.list.last().str.strip_chars()
        complete = cells.list.len() == self.width
        # A remark may also stand in a cell of its own.
        beyond = (cells.list.len() == self.width + 1) & (last == "")
        closed = last.str.contains(NUMBER) | row.str.contains(r'"\s*$')
        usual = _shape(last).is_in(self.shapes) & (last != "")
        plain = plain.is_not_null()
        certain = beyond | (complete & (closed | (usual & plain)))
        doubtful = complete & ~certain & (usual | plain)
        found = pl.DataFrame(
            {"index": marked, "cut": cells.list.head(self.width), "certain": certain}
        ).filter(certain | doubtful)
        rows = rows.with_row_index().join(found, on="index", how="left", maintain_order="left")
        doubt = pl.when(~pl.col("certain")).then(pl.lit(REMARK_OR_TEXT))
        return rows.with_columns(
            cells=pl.coalesce("cut", "cells"), reason=pl.coalesce("reason", doubt)
        ).drop(found.columns)


def _shape(cells: pl.Series) -> pl.Series:
    return cells.str.replace_all(r"\d+", "0")
