"""Finding the empty cells of a whitespace table from where the others stand."""

from dataclasses import dataclass

import numpy as np
import polars as pl

SAMPLE_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Alignment:
    """anchors: for each column, an offset in the line that its cells nearly always cover.
    padded: whether cells are padded to line up. If not, they line up only by being equally long,
        and a line that ends early may have lost any of them.
    """

    anchors: tuple[int, ...]
    padded: bool

    @classmethod
    def of(cls, lines: pl.Series, width: int) -> "Alignment | None":
        """The alignment of lines that have every cell, if they have one."""
        if len(lines) < 2 or lines.str.contains("\t", literal=True).any():
            return None
        longest = int(lines.str.len_chars().to_numpy().max())
        lines = lines.head(min(500, max(2, SAMPLE_CHARACTERS // longest)))
        codes = np.array(lines.str.pad_end(longest).to_list()).view(np.uint32)
        inked = codes.reshape(len(lines), -1) != ord(" ")
        cell = np.cumsum(np.diff(inked, prepend=False) & inked, axis=1) * inked
        usual = np.sort(cell, axis=0)[len(lines) // 2]
        share = (cell == usual).mean(axis=0)
        anchors = [int(np.argmax(share * (usual == j))) for j in range(1, width + 1)]
        if (usual[anchors] != np.arange(1, width + 1)).any() or (share[anchors] < 0.9).any():
            return None
        spacings = lines.str.strip_chars_end().str.replace_all(r"\S+", "x").unique_counts()
        return cls(tuple(anchors), padded=bool(spacings.to_numpy().max() < 0.9 * len(lines)))

    def place(self, lines: pl.Series, cells: pl.Series) -> pl.Series:
        """The cells of short lines with null for the absent ones, or null where that is unclear."""
        line = pl.col("line")
        placed = pl.concat_list(
            line.str.head(anchor).str.extract(r"(\S*)$")
            + line.str.slice(anchor).str.extract(r"^(\S+)")
            for anchor in self.anchors
        )
        clear = (placed.list.drop_nulls() == pl.col("cells")) & ~line.str.contains("\t")
        if not self.padded:
            clear &= line.str.len_chars() > self.anchors[-1]
        frame = pl.DataFrame({"line": lines, "cells": cells})
        return frame.select(pl.when(clear).then(placed)).to_series()
