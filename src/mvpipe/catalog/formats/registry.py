"""The formats, how each is recognised, and the function that opens it."""

import pkgutil
import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mvpipe.catalog.formats.files import blame, open_stream, unpacked_name
from mvpipe.catalog.formats.readme import find_readme
from mvpipe.config import Read
from mvpipe.errors import MvpipeError, suggest

if TYPE_CHECKING:
    from mvpipe.catalog.source import Source

HEAD_BYTES = 1 << 17


class Format(NamedTuple):
    """opener: a function in mvpipe.catalog, imported when it is needed. Those of this package take
        (path, read) and say what is `Stored`; others take `as_text` too and give the Source.
    signature: a pattern for the start of the content.
    suffixes: endings of names that promise this format, whatever the content.
    """

    opener: str
    signature: bytes = b"(?!)"
    suffixes: str = ""


FORMATS = {
    "parquet": Format("formats.parquet:describe", rb"PAR1[\x00-\x1f]", ".parquet .pq"),
    "arrow": Format("formats.arrow:describe", rb"ARROW1\0|\xff{4}", ".arrow .arrows .feather"),
    "fits": Format("formats.fits:describe", rb"SIMPLE  =", ".fits .fit .fts"),
    "root": Format("formats.root:describe", rb"root\0", ".root"),
    "xlsx": Format("text:open_xlsx", rb"PK\x03\x04|\xd0\xcf\x11\xe0", ".xlsx"),
    "votable": Format("formats.votable:describe", rb"(?s)\s*(?=<).*<(\w+:)?VOTABLE\b", ".vot"),
    "ecsv": Format("formats.ecsv:describe", rb"\s*# %ECSV"),
    "ipac": Format(
        "formats.ipac:describe",
        rb"(?i)(\\.*\n|[ \r]*\n)*+\|.*\|\s*\n"
        rb"(\|[ -]*(c|ch|char|da|date|d|do|doub|doubl|double|[filr]|float|int|integer|long|real)"
        rb"[ -]*)+\|\s*\n",
    ),
    "mrt": Format("formats.cds:describe_mrt", rb"(?is)(?!#).*\nByte-by-byte Description of file"),
    "cds": Format("formats.cds:describe"),
    "text": Format("text:open_text"),
}
# These would otherwise pass for a column of text, or for text in another encoding.
FOREIGN = {
    "JSON": rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:',
    "a web page or HTML": rb"(?i)\s*<(!doctype html|html|table)[\s>]",
    "LaTeX": rb"(%.*\n|\s)*+\\(begin\{|documentclass)",
    "HDF5": rb"\x89HDF",
    "a NumPy array": rb"\x93NUMPY",
    "a pickle": rb"\x80[\2-\5]",
    "R data": rb"(RDX\d\n)?X\n\0",
    "a SQLite database": rb"SQLite format 3\0",
    "a tar archive": rb"(?s).{257}ustar[\0 ]",
    "compressed with zstd": rb"\x28\xb5\x2f\xfd",
}
ALIASES = {
    **dict.fromkeys(["csv", "tsv", "txt", "delimited", "whitespace", "vizier"], "text"),
    "feather": "arrow",
    "excel": "xlsx",
}


def open_source(path: Path, read: Read, as_text: Collection[str] = ()) -> "Source":
    """One table of a file. Where its cells are text, the columns `as_text` stay so."""
    from mvpipe.catalog.formats.typed import typed_source

    format = identify(path, read)
    name = FORMATS[format].opener
    opener = pkgutil.resolve_name(f"mvpipe.catalog.{name}")
    with blame(path, format):
        if name.startswith("formats."):
            return typed_source(path, format, opener(path, read), read, as_text)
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
    with blame(path, "a compressed file"), open_stream(path) as stream:
        head = stream.read(HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    if not head:
        raise MvpipeError(f"{path} is empty.")
    for name, known in FORMATS.items():
        if re.match(known.signature, head):
            return name
    for name, signature in FOREIGN.items():
        if re.match(signature, head):
            raise MvpipeError(
                f"{path} is {name}, which mvpipe does not read. Save the table as CSV, Parquet "
                "or FITS. If it is a text table after all, set read.format to text."
            )
    if not read.separator and find_readme(path, read):
        return "cds"
    suffix = Path(unpacked_name(path).lower()).suffix
    return next((name for name, f in FORMATS.items() if suffix in f.suffixes.split()), "text")
