"""The lines below the header, divided into as many cells as the table has columns."""

from dataclasses import dataclass, replace

import polars as pl

from mvpipe.catalog.source import COMMENT_OR_ROW
from mvpipe.catalog.text.alignment import Alignment
from mvpipe.catalog.text.cells import faults_of
from mvpipe.catalog.text.dialect import FURNITURE, SPACES, Dialect, is_comment
from mvpipe.catalog.text.remarks import Remarks

TEXT = pl.col("text")
UNCLOSED = "ends within quotes, so the file may be cut short"


@dataclass(frozen=True)
class Grid:
    """How the lines below the header divide into `width` cells.

    names_first: whether the first column holds names, which could start with a #.
    unpadded: whether full rows have one space between cells, so that two show an empty cell.
    """

    dialect: Dialect
    width: int
    alignment: Alignment | None = None
    remarks: Remarks | None = None
    names_first: bool = False
    unpadded: bool = False

    def rows(self, block: bytes) -> pl.DataFrame:
        """The `line`, `text` and `cells` of each row, and any `reason` to doubt them."""
        records = self.dialect.records(block).filter(
            ~self.dialect.is_blank(TEXT), ~TEXT.str.contains(FURNITURE)
        )
        rows = records.with_columns(
            comment=is_comment(TEXT), cells=self.dialect.cells(records["text"])
        )
        cells = pl.col("cells")
        doubtful = TEXT.str.contains(r"^#\w") & (cells.list.len() == self.width)
        unclosed = cells.list.last().str.contains('^"[^"]+$') & ~TEXT.str.contains(r"""["']\s*$""")
        rows = rows.filter(~pl.col("comment") | (doubtful & self.names_first)).with_columns(
            reason=pl.when("comment")
            .then(pl.lit(COMMENT_OR_ROW))
            .when(unclosed & ~TEXT.str.contains("#"))
            .then(pl.lit(UNCLOSED))
        )
        if b"#" not in block:
            return rows
        if self.remarks:
            return self.remarks.strip(rows)
        remark = cells.list.get(self.width, null_on_oob=True).str.starts_with("#")
        stripped = pl.when(remark & self.dialect.spaced).then(cells.list.head(self.width))
        return rows.with_columns(stripped.otherwise(cells))

    def fitted(self, rows: pl.DataFrame) -> "Grid":
        """The grid with what its first rows show of their spacing or their last column."""
        if not self.dialect.spaced:
            return replace(self, remarks=Remarks.of(self.dialect, self.width, rows["cells"]))
        if self.dialect.separator != SPACES:
            return self
        full = rows.filter(pl.col("cells").list.len() == self.width)["text"]
        unpadded = len(full) > 1 and not full.str.contains(r"^ | $|  |\t").any()
        return replace(self, alignment=Alignment.of(full, self.width), unpadded=unpadded)

    def _placed(self, short: pl.DataFrame) -> pl.Series:
        """The cells of short rows with the absent ones in place, or null where that is unclear."""
        each = self.dialect.cells(short["text"], runs=False)
        exact = pl.when((each.list.len() == self.width) & self.unpadded).then(each)
        aligned = self.alignment.place(short["text"], short["cells"]) if self.alignment else None
        return pl.select(exact.otherwise(aligned)).to_series()

    def cells(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """A column of text for each position, all null in the records at fault; and the faults."""
        count = pl.col("cells").list.len()
        placeable = self.alignment or self.unpadded
        if placeable and len(short := rows.with_row_index().filter(count < self.width)):
            short = short.select("index", placed=self._placed(short))
            rows = rows.with_row_index().join(short, on="index", how="left", maintain_order="left")
            rows = rows.with_columns(cells=pl.coalesce("placed", "cells"))
        reason = (
            pl.when(pl.col("reason").is_not_null())
            .then("reason")
            .when(count > self.width)
            .then(pl.format(f"has {{}} cells, more than the {self.width} columns", count))
            .when(count < self.width)
            .then(
                pl.format(
                    f"has {{}} of {self.width} cells, and it is unclear which are missing", count
                )
            )
        )
        reasons = rows.select(reason).to_series()
        sound = rows.select(pl.when(reasons.is_null()).then("cells").alias("cells"))
        names = [str(position) for position in range(self.width)]
        cells = sound["cells"].list.to_array(self.width).arr.to_struct(names).struct.unnest()
        return cells, faults_of(rows["text"], reasons.is_not_null(), reasons)
