"""Telling titles, names and units from data, in the first rows of a table."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mvpipe.catalog import sexagesimal
from mvpipe.catalog.text.cells import NUMBER, NUMBER_GAPS

HEAD_ROWS = 300
_NUMERIC = re.compile(f"{NUMBER}|{sexagesimal.PATTERN}|^[-+]?[iI]nf(inity)?$")
_GAP = re.compile(NUMBER_GAPS)
_LIMIT = re.compile(r"[<>]=? ?[-+]?[0-9.,]+$")
_PLAIN = re.compile(r"-?[0-9]{1,9}(\.[0-9]*)?")
_RULE = re.compile(r"[-=+:_]*")
_PROSE = {"the", "of", "from", "for", "by", "and", "with", "is", "are", "this"}
_TITLE = {"data", "table", "catalog", "catalogue", "results", "report", "list"}
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_UNIT = re.compile(
    rf"{_BRACKETED.pattern}|[hd]:m(:s)?|%|°.?|units?|degrees?|hours?|days?|years?|dex|\d*[NS]"
)
# astropy takes 2.5m for a unit too, but only 1/s, 10-3W, 1e3K and 0.1nm are written as such.
_QUANTITY = re.compile(r"(?!1/|10[-+^*]|1e|0\.0*1\D)[-+.]?\d")
NAME = re.compile(r"(?i).*(?:(?<![a-z])id|_id|name|star|source|object|designation|member|label)s?")


class Row(NamedTuple):
    """A line that is not blank. The cells of a comment follow its #.

    quoted: whether its first cell was in double quotes.
    """

    line: int
    cells: list[str]
    comment: bool = False
    quoted: bool = False

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Header:
    """`names` is empty if the table has none. `data` are the rows below, `titles` those above."""

    width: int
    data: list[Row]
    names: Sequence[str] = ()
    units: Sequence[str] = ()
    titles: Sequence[Row] = ()
    numeric: Collection[int] = ()
    short: bool = False  # whether the line of names had fewer cells than the rows

    @property
    def regularity(self) -> float:
        """The share of the data that has a cell for each column."""
        return sum(len(row.cells) == self.width for row in self.data) / max(1, len(self.data))


def find_header(rows: Sequence[Row], known: Collection[str], missing: Collection[str]) -> Header:
    """`known` are names, in lower case, that the header is expected to hold.

    A row whose measurements are all `missing` is data, whatever its words for that may spell.
    """
    words = (word for word in map(str.strip, missing) if not _RULE.fullmatch(word))
    gaps = {word: "NA" for word in words if not _NUMERIC.match(word)}
    lines = [
        row._replace(cells=[gaps.get(cell, cell) for cell in row.cells])
        for row in rows
        if not row.comment
    ]
    width = _width(lines)
    full = [row for row in lines if len(row.cells) == width and not _is_rule(row)]
    numeric = {j for j in range(width) if _is_numeric([r.cells[j] for r in full[len(full) // 2 :]])}
    if not full:
        return Header(width, [])
    usual = sorted(row.filled for row in full)[(len(full) - 1) // 2]
    substantial = [row for row in full if 2 * row.filled > usual]
    if numeric:
        first = next((row for row in substantial if _balance(row, numeric) > 0), substantial[-1])
        # Details of an export ("Rows, 150") can pass for data, but seldom for a whole row of it.
        sound = (r for r in full if r.filled >= usual and _balance(r, numeric) > len(numeric) - 1)
        end = next(sound, first).line
        above = (row for row in lines if row.line < end and not _is_rule(row))
        choices = [row for row in above if _balance(row, numeric) < 0]
        if not any(_fit(row, full, width) and 2 * row.filled > usual for row in choices):
            unmatched = set(known) - {cell.casefold() for row in full[1:] for cell in row.cells}
            if _heads_index(full):
                choices = full[:1]
            elif _is_numbered(first, full, numeric) or _holds(first, unmatched):
                choices = [first]
    else:
        first = next((row for row in full if _holds(row, known)), _past_titles(substantial))
        choices = [first] if _holds(first, known) or _heads_text(first, full) else []
    body = [row for row in full if row.line >= first.line]
    if found := _best(choices, body, width, known):
        row, names = found
        names = _fit(next(typed for typed in rows if typed.line == row.line), body, width) or names
        below = [other for other in lines if other.line > row.line]
        units, data = _past_units(below, numeric, width)
        titles = [other for other in lines if other.line < row.line]
        # pandas puts the name of its index on a line of its own, under several rows of names or
        # in a printed table.
        alone = len(data) > 1 and not names[0] and data[0].filled == 1 and data[0].cells[0]
        stacked = any(len(title.cells) == width and not title.cells[0] for title in titles)
        if alone and (stacked or len(data[0].cells) == 1) and not _NUMERIC.match(alone):
            names, data = [alone, *names[1:]], data[1:]
        return Header(width, data, names, units, titles, numeric, len(row.cells) < width)
    start = _start([row for row in lines if row.line <= first.line], numeric, width)
    titles, data = [r for r in lines if r.line < start], [r for r in lines if r.line >= start]
    comments = [row for row in rows if row.comment and row.line < start]
    names, units = _from_comments(comments, body, width, known)
    return Header(width, data, names, units, titles, numeric)


def _width(rows: Sequence[Row]) -> int:
    """The usual number of cells, or more if a header and some row agree on more."""
    counts = Counter(len(row.cells) for row in rows)
    numbered = Counter(len(row.cells) for row in rows if any(map(_NUMERIC.match, row.cells)))
    votes = numbered if 2 * numbered.total() >= len(rows) - 2 and numbered else counts
    width = max(votes, key=lambda width: (votes[width] * min(width, 8), width), default=0)
    for row in rows:
        if any(map(_NUMERIC.match, row.cells)):
            break
        if len(row.cells) > width and numbered[len(row.cells)]:
            return len(row.cells)
    return width


def _start(rows: Sequence[Row], numeric: Collection[int], width: int) -> int:
    """The first line that could be data, even damaged, of rows that end with one that is."""
    paragraph = [rows[-1]]
    for row in reversed(rows[:-1]):
        fits = len(row.cells) == width and _balance(row, numeric) > 0
        if row.line < paragraph[-1].line - 1 and not fits:
            break
        paragraph.append(row)
    for row in reversed(paragraph):
        if any(map(_NUMERIC.match, row.cells)) or (len(row.cells) == width and not _is_rule(row)):
            return row.line
    return rows[-1].line


def _is_numeric(cells: Sequence[str]) -> bool:
    values = [cell for cell in cells[:50] if not _GAP.match(cell)]
    return bool(values) and 2 * sum(bool(_NUMERIC.match(cell)) for cell in values) >= len(values)


def _is_rule(row: Row) -> bool:
    return all(map(_RULE.fullmatch, row.cells))


def _holds(row: Row, known: Collection[str]) -> bool:
    return any(cell.casefold() in known for cell in row.cells)


def _balance(row: Row, numeric: Collection[int]) -> float:
    """Positive if a row has numbers where the table has them, negative if words, else zero."""
    cells = [row.cells[j] for j in numeric if j < len(row.cells)] or row.cells
    values = [
        cell for cell in cells if not (_GAP.match(cell) or _LIMIT.match(cell)) or cell == "Na"
    ]
    return sum(1 if _NUMERIC.match(cell) or cell.startswith("***") else -0.99 for cell in values)


def _is_numbered(first: Row, full: Sequence[Row], numeric: Collection[int]) -> bool:
    """Whether a row of numbers names the columns, as 0, 1, 2 or years or wavelengths do.

    It must rise or fall, and stand out: by its size, by even steps, or as whole above decimals.
    """

    def values(row: Row) -> list[float]:
        cells = (row.cells[j].replace(",", ".") for j in sorted(numeric) if first.cells[j])
        return [float(cell) if _PLAIN.fullmatch(cell) else math.nan for cell in cells]

    rest = [row for row in full if row.line > first.line]
    own = np.array(values(first))
    own = own[named := ~np.isnan(own)]
    if len(rest) < 5 or not (len(own) > 2 or own.tolist() == [0, 1]) or own.min() < 0:
        return False
    if not (np.diff(own) * (own[1] - own[0]) > 0).all():
        return False
    table = np.array([values(row) for row in [first, *rest]])[:, named]
    steps = np.diff(table)
    runs = (steps * steps[0, 0] > 0).all(axis=1)
    whole = not any(re.search("[.,]", first.cells[j]) for j in numeric)
    even = np.allclose(steps[0], steps[0, 0], rtol=1e-6, atol=0)
    others = np.ma.masked_invalid(table[1:])
    low, high = others.min(axis=0), others.max(axis=0)
    apart = bool(np.ma.all(np.maximum(low - own, own - high) > high - low))
    if apart and runs.mean() < 0.5 and (even or whole or len(own) > 7):
        return True
    pointed = [bool(re.search("[.,]", row.cells[j])) for row in rest for j in numeric]
    counts_up = whole and steps[0, 0] > 0
    if counts_up and np.mean(pointed) > 0.7:
        return True
    return bool(even and (counts_up or len(own) > 3) and not runs[1:].any())


def _heads_index(full: Sequence[Row]) -> bool:
    """Whether the first row has names, but none for the row numbers that pandas or R wrote."""
    index, *names = full[0].cells
    numbers = {row.cells[0] for row in full[1:] if row.cells[0].isdigit()}
    if index or not names or len(numbers) < max(2, len(full) - 1):
        return False
    return names == ["0"] or (not any(map(_NUMERIC.match, names)) and _heads_text(full[0], full))


def _past_titles(rows: Sequence[Row]) -> Row:
    """The first row, unless a blank line sets it apart from a run of others."""
    gaps = [after.line - before.line for before, after in pairwise(rows[:4])]
    return rows[1] if len(gaps) == 3 and gaps[0] > 1 and gaps[1:] == [1, 1] else rows[0]


def _heads_text(first: Row, full: Sequence[Row]) -> bool:
    """Whether the first row of a table without numbers is its header."""
    rest = [row for row in full if row.line > first.line]
    for j, cell in enumerate(first.cells):
        shapes = {re.sub(r"\d+", "0", row.cells[j]) for row in rest}
        if cell and re.sub(r"\d+", "0", cell) in shapes and len(first.cells) == 1:
            return False
        if cell and any(row.cells[j] == cell for row in rest):
            return False
        if re.search(r"\d\d", cell.replace("2000", "")):
            return False
    if len(first.cells) > 1 or NAME.fullmatch(first.cells[0]):
        return True
    return all(re.search(r"\d", row.cells[0]) for row in rest) if rest else " " in first.cells[0]


def _fit(row: Row, body: Sequence[Row], width: int) -> list[str] | None:
    """A name for each column, if these cells are as many, or differ for a known reason."""
    cells = row.cells
    if len(cells) >= width:
        return None if any(cells[width:]) else cells[:width]
    if not any(any(row.cells[len(cells) :]) for row in body):
        return cells + [""] * (width - len(cells))
    # R leaves out the name of its row names, which are distinct, and are not measurements.
    row_names = {row.cells[0] for row in body if not re.fullmatch(r"-?\d*[.,]\d+", row.cells[0])}
    if len(cells) != width - 1 or len(row_names) != len(body):
        return None
    # A first name like "id" may as well head them, unless they are R's own: "1", "2", ...
    numbered = all(name.isdigit() for name in row_names)
    by_r = all(other.quoted for other in body) or not _is_numeric([r.cells[1] for r in body])
    return ["", *cells] if not NAME.fullmatch(cells[0]) or (numbered and by_r) else None


def _best(
    choices: Sequence[Row], body: Sequence[Row], width: int, known: Collection[str]
) -> tuple[Row, list[str]] | None:
    """The row most like a header, and its names. Of equals, the first of the last paragraph."""
    ranked = []
    paragraph = 0
    for index, row in enumerate(choices):
        paragraph += index > 0 and row.line > choices[index - 1].line + 1
        names = _fit(row, body, width)
        if names and 2 * row.filled >= min(width, body[0].filled):
            prose = not _PROSE.isdisjoint(row.cells)
            title = not _TITLE.isdisjoint(map(str.casefold, row.cells))
            distinct = len({name for name in names if name})
            ranked.append(
                (
                    (_holds(row, known), not prose, distinct, not title, paragraph, -index),
                    row,
                    names,
                )
            )
    return max(ranked)[1:] if ranked else None


def _are_units(cells: Sequence[str]) -> bool:
    words = [cell for cell in cells if not _GAP.match(cell)]
    if not words or any(_NUMERIC.match(word) and word != "1" for word in words):
        return False
    from astropy.units import Unit, UnrecognizedUnit

    def is_unit(word: str) -> bool:
        return not _QUANTITY.match(word) and not isinstance(
            Unit(word, parse_strict="silent"), UnrecognizedUnit
        )

    return 2 * sum(bool(_UNIT.fullmatch(word)) or is_unit(word) for word in words) >= len(words)


def _units(row: Row, width: int) -> list[str]:
    if all(re.fullmatch(r"\d*[NS]", cell) for cell in row.cells):  # the types of an RDB table
        return [""] * width
    cells = ["" if _GAP.match(cell) else cell for cell in row.cells[:width]]
    # VizieR's [cm/s2] is a logarithm, so only round brackets can be dropped.
    cells = [re.sub(r"^\(([^()]*)\)$", r"\1", cell) for cell in cells]
    return cells + [""] * (width - len(cells))


def _past_units(
    rows: list[Row], numeric: Collection[int], width: int
) -> tuple[list[str], list[Row]]:
    """The units, if they lead the rows below the names, and the rows after them and any rules."""
    units: list[str] = []
    while rows and _is_rule(rows[0]):
        rows = rows[1:]
    if rows and _balance(rows[0], numeric) <= 0:
        cells = rows[0].cells
        ruled = len(rows) > 1 and _is_rule(rows[1]) and all(rows[1].cells)
        if ruled or _are_units(
            [cells[j] for j in numeric if j < len(cells)] if len(cells) == width else cells
        ):
            units = _units(rows[0], width) if len(cells) == width else []
            rows = rows[1 + ruled :]
    return units, rows


def _from_comments(
    comments: Sequence[Row], body: Sequence[Row], width: int, known: Collection[str]
) -> tuple[list[str], list[str]]:
    """Names and units from a # line, or from SExtractor's list of "# 1 NAME words [unit]"."""
    pattern = re.compile(r"(\d+):? +(\S+).*?(?:\[(.*)\])?")
    listed = [match for row in comments if (match := pattern.fullmatch(" ".join(row.cells)))]
    starts = [int(match[1]) for match in listed]
    counts = [after - before for before, after in pairwise([*starts, width + 1])]
    # Only the first column of a vector, such as FLUX_APER, is listed.
    if width > 1 and starts[:1] == [1] and min(counts) > 0:
        vectors = list(zip(listed, counts, strict=True))
        if all(count == 1 or match[2].isupper() for match, count in vectors):
            return (
                [f"{match[2]}_{k}" if k else match[2] for match, n in vectors for k in range(n)],
                [match[3] or "" for match, n in vectors for _ in range(n)],
            )
    choices = []
    for row in comments:
        cells = row.cells if len(row.cells) >= width else " ".join(row.cells).split()
        cells = cells[1:] if len(cells) == width + 1 and cells[0].endswith(":") else cells
        cells = [cell.rstrip(",;") for cell in cells]
        if len(cells) > width:
            bare = [cell for cell in cells if not _BRACKETED.fullmatch(cell)]
            cells = bare if len(bare) == width else cells
        worded = not any(map(_NUMERIC.match, cells)) and _PROSE.isdisjoint(cells)
        if len(cells) == width and worded and not _is_rule(row):
            choices.append(Row(row.line, cells))
    if len(choices) > 1 and choices[-1].line == choices[-2].line + 1:
        names, units = choices[-2:]
        if not _holds(units, known) and _are_units(units.cells):
            return names.cells, _units(units, width)
    found = _best(
        [row for row in choices if _holds(row, known)] or choices[-1:], body, width, known
    )
    return found[1] if found else [], []
