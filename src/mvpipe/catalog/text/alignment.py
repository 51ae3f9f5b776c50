"""What the places of its cells show of a whitespace table: its columns, and its empty cells."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from mvpipe.catalog.text.cells import NUMBER

SAMPLE_CHARACTERS = 2_000_000
MOST_TITLES = 10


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
        inked = _ink(lines)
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


def printed_edges(lines: pl.Series) -> tuple[int, ...]:
    """The offsets between the columns of a table printed with spaces both in and between cells.

    Columns are parted by gutters that run from a line of names down through all the rows. Only
    the first may lack a name, as that is where pandas and R print their index.
    """
    padded = lines.str.contains("^ |  |-- -").any()
    if len(lines) < 3 or not padded or lines.str.contains("\t", literal=True).any():
        return ()
    longest = int(lines.str.len_chars().to_numpy().max())
    inked = _ink(lines.head(max(3, SAMPLE_CHARACTERS // longest)))
    tops = enumerate(lines[:-2].head(MOST_TITLES))
    return max((_edges(line, inked[top:].max(axis=0)) for top, line in tops), key=len)


def _edges(header: str, inked: np.ndarray) -> tuple[int, ...]:
    ends = np.flatnonzero(np.diff(inked, prepend=False, append=False))
    starts, stops = ends[::2], ends[1::2]
    pieces = [header[start:stop].ljust(stop - start) for start, stop in ends.reshape(-1, 2)]
    names = [name for piece in pieces if (name := piece.strip())]
    # Names of several words are told from names out of place by the wider gaps around them.
    if names not in (header.split(), re.split("  +", header.strip())):
        return ()
    if any(re.match(NUMBER, name) for name in names):
        return ()
    # A stretch with no name is another word of the column whose name is flush with its far side.
    named = np.array([not piece.isspace() for piece in pieces])
    right = all(piece.isspace() or piece[-1] != " " for piece in pieces) and named[-1]
    left = all(piece.isspace() or piece[0] != " " for piece in pieces) and named[0]
    named[0] = True
    divides = named[:-1] if right else named[1:]
    if not (named.all() or right or left) or (starts[1:] - stops[:-1] > 1)[~divides].any():
        return ()
    # The middle of a gutter leaves room for longer cells further down, on either side.
    return tuple(((stops[:-1] + starts[1:]) // 2)[divides].tolist())


def _ink(lines: pl.Series) -> np.ndarray:
    """Whether each line has other than a space at each offset."""
    codes = np.array(lines.to_list()).view(np.uint32).reshape(len(lines), -1)
    return codes > ord(" ")
