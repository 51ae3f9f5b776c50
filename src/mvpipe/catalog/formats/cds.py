"""CDS tables, described by a ReadMe, and AAS machine-readable tables, which start with the same.

astropy's reader is not used: it misses the null value of a column that has a note ("*?=-9.9"),
and takes an explanation that runs on with "2 and 24um" for a further column.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from mvpipe.catalog.formats.cells import ARRAY, Field
from mvpipe.catalog.formats.files import unpacked_name
from mvpipe.catalog.formats.lines import FixedWidth, TextFile
from mvpipe.catalog.formats.readme import HEADING, describing, find_readme, readme_text, sections
from mvpipe.catalog.formats.typed import Stored
from mvpipe.catalog.source import Caution
from mvpipe.config import Read
from mvpipe.errors import MvpipeError, listing

RULE = re.compile(r"\s*(-{6,}|={6,})\s*$")
COLUMN = re.compile(
    r"\s*(?:(?P<first>\d+)\s*-\s*)?(?P<last>\d+)\s+(?P<repeat>\d*)(?P<code>[AIFED])\d+(?:\.\d+)?"
    r"\s+(?P<unit>\S+)\s+(?P<name>\S+)(?P<explanation>.*)"
)
# An explanation may open with a star for a note, limits, a null value and a sort order.
EXPLANATION = re.compile(r"\*?(?:[\[\]]\S*?[\[\]])?\*?\?(?:=(?P<null>\S*))?[+-]?=?\s*|\*")
BLANK = r"^\s*$"


def describe(path: Path, read: Read) -> Stored:
    if not (readme := find_readme(path, read)):
        raise MvpipeError(f"{path}: no ReadMe beside it describes it. Name one in read.readme.")
    described = sections(readme)
    section = describing(path, described)
    if section is None and len(set(described.values())) == 1:
        section = next(iter(described.values()))
    if section is None:
        raise MvpipeError(
            f"{readme} describes {listing(described) or 'no file'}, but not {path.name}. "
            "Give the file the name that it has there."
        )
    fields, places = _layout(readme, section.splitlines())
    file = TextFile(path, read.encoding)
    notes = [f"The columns are as {readme.name} describes them."]
    name = re.escape(unpacked_name(path))
    if listed := re.search(rf"^ *{name}(?:\.gz)? +\d+ +(\d+)", readme_text(readme), re.M):
        notes += _shortfall(file, int(listed[1]), max(place.stop for place in places))
    return Stored(fields, FixedWidth(file, 0, BLANK, fields, places), notes=tuple(notes))


def _shortfall(file: TextFile, listed: int, width: int) -> list[Caution]:
    """An excerpt ends with a whole record, which a broken download seldom does."""
    rows, rest = 0, ""
    for block in file.blocks(0):
        rest = block.rpartition("\n")[2]
        rows += block.count("\n") + bool(rest)
    if rows >= listed:
        return []
    if 0 < len(rest) < width:
        raise MvpipeError(
            f"{file.path} is cut short: it ends within row {rows:,} of the {listed:,} that its "
            "ReadMe lists. Get it again or, if it is an excerpt, end its last line."
        )
    return [
        Caution(
            f"{file.path.name} has {rows:,} rows, but its ReadMe lists {listed:,}. "
            "Unless it is an excerpt, it was cut short: get it again."
        )
    ]


def describe_mrt(path: Path, read: Read) -> Stored:
    file = TextFile(path, read.encoding)
    head = file.head()
    headings = [number for number, line in enumerate(head) if HEADING.match(line)]
    if not headings:
        raise ValueError('it has no "Byte-by-byte Description"')
    ends = [n for n, line in enumerate(head, 1) if RULE.match(line) or line.startswith("(End)")]
    skip = max(ends)
    only_describes = head[skip - 1].startswith("(End)") and not "".join(head[skip:]).strip()
    if len(headings) > 1 or only_describes:
        raise MvpipeError(
            f"{path} is a ReadMe. Give one of the files that it describes: "
            f"{listing(sections(path))}."
        )
    fields, places = _layout(path, head[headings[0] :])
    return Stored(fields, FixedWidth(file, skip, BLANK, fields, places))


def _layout(path: Path, lines: Sequence[str]) -> tuple[list[Field], list[range]]:
    """The columns of the description that starts at the first of these lines."""
    entries: list[dict[str, str]] = []
    for line in lines[1:]:
        if entries and RULE.match(line):
            break
        if column := COLUMN.match(line):
            entries.append(column.groupdict(""))
        elif entries and re.match(r" {0,4}\d+ *- *\d+ +\S+ +\S+ +\S", line):
            raise MvpipeError(f'{path}: "{line.strip()}" does not give a format such as F5.2.')
        elif entries:
            entries[-1]["explanation"] += " " + line
    if not entries:
        raise MvpipeError(f"{path}: the byte-by-byte description lists no column.")
    places = [range(int(e["first"] or e["last"]) - 1, int(e["last"])) for e in entries]
    return [_field(entry) for entry in entries], places


def _field(entry: dict[str, str]) -> Field:
    dtype = {"A": pl.String(), "I": pl.Int64()}.get(entry["code"], pl.Float64())
    explanation = " ".join(entry["explanation"].split())
    marks = EXPLANATION.match(explanation)
    null = (marks and marks["null"]) or ""
    return Field(
        entry["name"],
        ARRAY if int(entry["repeat"] or 1) > 1 else dtype,
        unit="" if set(entry["unit"]) == {"-"} else entry["unit"],
        description=explanation[marks.end() if marks else 0 :],
        nulls=("-", "--", "---", "----") if null == "-" else (null,) if null else (),
        is_text=True,
    )
