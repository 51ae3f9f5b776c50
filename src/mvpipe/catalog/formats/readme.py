"""Finding the part of a CDS ReadMe that describes a data file."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from mvpipe.catalog.formats.files import open_stream, unpacked_name
from mvpipe.config import Read
from mvpipe.errors import MvpipeError

# A long list of files goes on in indented lines.
HEADING = re.compile(
    r"^ *Byte-(?:by|per)-byte Description of(?: files?)? *:?(.*(?:\n +[a-z]\S*\.\w.*)*)$",
    re.I | re.M,
)
MOST_README_BYTES = 10_000_000


def find_readme(path: Path, read: Read) -> Path | None:
    """The ReadMe that `read` names, else one beside the file that describes it."""
    if read.readme:
        readme = Path(os.path.expanduser(read.readme))  # noqa: PTH111
        if not readme.is_file():
            raise MvpipeError(f"read.readme: {readme}: no such file.")
        return readme
    for readme in sorted(path.parent.glob("[Rr][Ee][Aa][Dd][Mm][Ee]*")):
        if readme.is_file() and os.access(readme, os.R_OK) and describing(path, sections(readme)):
            return readme
    return None


def readme_text(readme: Path) -> str:
    with open_stream(readme) as stream:
        return stream.read(MOST_README_BYTES).decode(errors="replace")


def sections(readme: Path) -> dict[str, str]:
    """The text from each "Byte-by-byte" heading on, by the name or glob of the file it is for."""
    text = readme_text(readme)
    return {
        name.removesuffix(".gz"): text[heading.start() :]
        for heading in HEADING.finditer(text)
        for name in re.findall(r"[^,\s]+", heading[1])
    }


def describing(path: Path, sections: dict[str, str]) -> str | None:
    """The section for a file, which may be gzipped or one of the parts name.00, name.01, ..."""
    name = re.sub(r"(?<=\.dat)\.\d+$", "", unpacked_name(path))
    globbed = (text for glob, text in sections.items() if fnmatchcase(name, glob))
    return sections.get(name) or sections.get(name.removesuffix(".dat")) or next(globbed, None)
