"""From what a user typed to the files and tables that it names."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from mvpipe.catalog.formats.dataset import partitions
from mvpipe.config import Read
from mvpipe.errors import MvpipeError, suggest


def expand(patterns: Sequence[str], read: Read) -> list[tuple[Path, Read]]:
    """Each file that paths, globs and folders name, with `read.table` set by a ":table" ending."""
    found: dict[tuple[Path, str], tuple[Path, Read]] = {}
    for pattern in patterns:
        for path, own in _resolve(pattern, read):
            if (key := (path.resolve(), str(own.table))) in found:
                raise MvpipeError(f"{path} is listed twice, so its rows would count twice.")
            found[key] = (path, own)
    return list(found.values())


def _resolve(pattern: str, read: Read) -> list[tuple[Path, Read]]:
    if re.match(r"[A-Za-z][\w+.-]*://", pattern):
        raise MvpipeError(f"{pattern} is a URL. Download the file and give its path.")
    typed = os.path.expanduser(pattern)  # noqa: PTH111 (Path's raises on "~$book.xlsx")
    if paths := _files(typed):
        return [(path, read) for path in paths]
    for colon in reversed(list(re.finditer(":(?=.)", typed))):
        if paths := _files(typed[: colon.start()]):
            table = typed[colon.end() :]
            own = read.model_copy(update={"table": int(table) if table.isdecimal() else table})
            return [(path, own) for path in paths]
    path = Path(typed)
    if os.path.isdir(path):  # noqa: PTH112 (Path's raises on a name that is too long)
        return partitions(path, read)
    if set(typed) & set("*?["):
        raise MvpipeError(f"No file matches {pattern}. Paths start at {Path.cwd()}.")
    if os.path.exists(path):  # noqa: PTH110
        raise MvpipeError(f"{path} is not a regular file. Save the table and give its path.")
    hint = suggest(path.name, (p.name for p in _files(glob.escape(str(path.parent)) + "/*")))
    where = "" if path.is_absolute() else f" Paths start at {Path.cwd()}."
    raise MvpipeError(f"{pattern}: no such file.{where}" + (f" {hint}" if "?" in hint else ""))


def _files(pattern: str) -> list[Path]:
    """The file of this very name or else, in order, those that it matches as a glob."""
    is_file = os.path.isfile
    names = [pattern] if is_file(pattern) else glob.glob(pattern, recursive=True)  # noqa: PTH207
    return [Path(name) for name in sorted(names) if is_file(name)]
