"""An xlsx archive: its size, and what the XML of a sheet says that fastexcel does not pass on."""

import fnmatch
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from mvpipe.errors import MvpipeError

MOST_UNPACKED_BYTES = 200_000_000
MOST_CELLS = 10_000_000
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"')
# The last cell of each row, for the writers that state no dimension.
_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"(?:[^<]++|<(?!c |/row>))*+</row>')
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]{1,3})(\d+):\1(\d+)"')
_FILLED = re.compile(rb'<c r="([A-Z]{1,3})\d+"[^>]*>(?:<f[^>]*>(?:[^<]*</f>)?)?<(?:v>[^<]|is>)')
# A formula with no value beside it. Empty text counts as one.
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]{1,3})(\d+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
# A formula over the rest of its own column, in a row without a typed number.
_SUMMARY = re.compile(
    rb'<c r="([A-Z]{1,3})\d+"[^>]*><f[^>]*>(?:SUBTOTAL\(|[\w.]+\(\$?\1[$\d]+:\$?\1\$?\d)'
)
_TYPED_NUMBER = re.compile(rb'<c (?![^>]*t="s")[^>]*><v>')


class Markup(NamedTuple):
    """Rows count from 0, and so do columns, from the first that holds a value.

    merged: the column, and the first and last row, of each cell that spans several rows.
    uncalculated: the first cell, above any summaries, whose formula was saved without a value.
    summaries: the last rows, as far as their formulas sum up the ones above.
    """

    merged: list[tuple[int, int, int]]
    uncalculated: str | None
    summaries: list[int]

    @classmethod
    def of(cls, archive: zipfile.ZipFile, sheet: str) -> "Markup":
        xml = _sheet_xml(archive, sheet)
        merged, summaries = _MERGED.findall(xml), list(_summaries(xml))
        left = min(map(_number, set(_FILLED.findall(xml) if merged else ())), default=1)
        formulas = _UNCALCULATED.finditer(xml) if b"<f>" in xml else ()
        cells = ((f[1] + f[2]).decode() for f in formulas if int(f[2]) - 1 not in summaries)
        spans = [(_number(letters) - left, int(a) - 1, int(b) - 1) for letters, a, b in merged]
        return cls(sorted(spans), next(cells, None), summaries)


def check_size(path: Path, archive: zipfile.ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > MOST_UNPACKED_BYTES:
        raise MvpipeError(
            f"{path} unpacks to more than {MOST_UNPACKED_BYTES / 1e6:g} MB, the limit for xlsx. "
            "Save the sheet as CSV, which has none."
        )
    # A sheet is held as a full rectangle, so one stray cell can make it huge.
    for name in fnmatch.filter(archive.namelist(), "*/worksheets/*.xml"):
        with archive.open(name) as part:
            head = part.read(4096)
            corners = _DIMENSION.findall(head) or _CELL.findall(head + part.read())
        letters = max((letters for letters, _ in corners), key=_number, default=b"")
        if letters and _number(letters) * int(corners[-1][1]) > MOST_CELLS:
            raise MvpipeError(
                f"{path} has a sheet that reaches {(letters + corners[-1][1]).decode()}, past "
                f"the limit of {MOST_CELLS:,} cells. Clear stray cells, or save it as CSV."
            )


def _sheet_xml(archive: zipfile.ZipFile, name: str) -> bytes:
    """Nothing for the other workbooks that fastexcel reads, such as ods."""
    if "xl/workbook.xml" not in archive.namelist():
        return b""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _summaries(xml: bytes) -> Iterator[int]:
    stop = len(xml)
    while (start := xml.rfind(b'<row r="', 0, stop)) >= 0:
        row, stop = xml[start:stop], start
        if _SUMMARY.search(row) and not _TYPED_NUMBER.search(row):
            yield int(row.split(b'"', 2)[1]) - 1
        elif b"</c>" in row:
            return


def _number(letters: bytes) -> int:
    """1 for column A, 27 for AA."""
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1]))
