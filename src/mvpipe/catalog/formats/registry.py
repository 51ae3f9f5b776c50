"""The formats, how each is recognised, and the function that opens it."""

import pkgutil
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from mvpipe.catalog.formats.files import blame, open_stream
from mvpipe.catalog.formats.readme import find_readme
from mvpipe.catalog.source import Source
from mvpipe.config import Read
from mvpipe.errors import MvpipeError, suggest

HEAD_BYTES = 1 << 17


class Format(NamedTuple):
    """opener: a function of (path, read, as_text) in mvpipe.catalog, imported when it is needed.
    signature: a pattern for the start of the content.
    suffixes: endings of names that promise this format, whatever the content.
    """

    opener: str
    signature: bytes = b"(?!)"
    suffixes: str = ""


FORMATS = {
    "parquet": Format("formats.parquet:open_parquet", rb"PAR1[\x00-\x1f]", ".parquet .pq"),
    "arrow": Format("formats.arrow:open_arrow", rb"ARROW1\0|\xff{4}", ".arrow .arrows .feather"),
    "fits": Format("formats.fits:open_fits", rb"SIMPLE  =", ".fits .fit .fts"),
    "root": Format("formats.root:open_root", rb"root\0", ".root"),
    "xlsx": Format("text:open_xlsx", rb"PK\x03\x04|\xd0\xcf\x11\xe0", ".xlsx"),
    "votable": Format("formats.votable:open_votable", rb"(?s)\s*(?=<).*<(\w+:)?VOTABLE\b", ".vot"),
    "ecsv": Format("formats.ecsv:open_ecsv", rb"\s*# %ECSV"),
    "ipac": Format(
        "formats.ipac:open_ipac",
        rb"(?i)(\\.*\n|[ \r]*\n)*+\|.*\|\s*\n"
        rb"(\|[ -]*(c|ch|char|da|date|d|do|doub|doubl|double|[filr]|float|int|integer|long|real)"
        rb"[ -]*)+\|\s*\n",
    ),
    "mrt": Format("formats.cds:open_mrt", rb"(?is)(?!#).*\nByte-by-byte Description of file"),
    "cds": Format("formats.cds:open_cds"),
    "text": Format("text:open_text"),
}
ALIASES = {
    **dict.fromkeys(["csv", "tsv", "txt", "delimited", "whitespace", "vizier"], "text"),
    "feather": "arrow",
    "excel": "xlsx",
}


def open_source(path: Path, read: Read, as_text: Collection[str] = ()) -> Source:
    """One table of a file. Where its cells are text, the columns `as_text` stay so."""
    format = identify(path, read)
    opener = pkgutil.resolve_name(f"mvpipe.catalog.{FORMATS[format].opener}")
    with blame(path, format):
        return opener(path, read, as_text)


def side_files(path: Path, read: Read) -> list[Path]:
    """The other files that decide how this one is read."""
    readme = find_readme(path, read) if identify(path, read) == "cds" else None
    return [readme] if readme else []


def identify(path: Path, read: Read) -> str:
    """The format that `read` names, else that of the content, else that of the name."""
    if read.format:
        format = ALIASES.get(read.format.lower(), read.format.lower())
        if format not in FORMATS:
            raise MvpipeError(f'read.format "{read.format}" is unknown. {suggest(format, FORMATS)}')
        return format
    with blame(path, "gzip"), open_stream(path) as stream:
        head = stream.read(HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    if not head:
        raise MvpipeError(f"{path} is empty.")
    for name, known in FORMATS.items():
        if re.match(known.signature, head):
            return name
    if not read.separator and find_readme(path, read):
        return "cds"
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return next((name for name, f in FORMATS.items() if suffix in f.suffixes.split()), "text")
