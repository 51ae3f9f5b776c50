"""Parquet datasets: a folder of files, whose subfolders (`kind=star`) stand for further columns."""

import re
from pathlib import Path
from urllib.parse import unquote

from mvpipe.config import Read
from mvpipe.errors import MvpipeError

GAP = "__HIVE_DEFAULT_PARTITION__"
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")


class Partition(Read):
    """The settings for one file of a dataset. `cells` has the value of each folder's column."""

    cells: dict[str, int | str | None]


def partitions(folder: Path, read: Read) -> list[tuple[Path, Read]]:
    """The files, less those that writers keep for themselves, such as _SUCCESS and .crc files."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file() and not any(map(_is_private, file.relative_to(folder).parts))
    ]
    if not files or any(file.suffix not in (".parquet", ".parq", ".pq") for file in files):
        raise MvpipeError(
            f"{folder} is a folder, but not one of Parquet files alone. "
            f'Name its files with a glob, such as "{folder}/*.csv".'
        )
    texts = [_cells(file.parent.relative_to(folder)) for file in files]
    worded = {
        name for own in texts for name, text in own.items() if text and not _WHOLE.fullmatch(text)
    }
    typed = (
        {name: int(text) if text and name not in worded else text for name, text in own.items()}
        for own in texts
    )
    return [
        (file, Partition(**dict(read), cells=own)) for file, own in zip(files, typed, strict=True)
    ]


def _is_private(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _cells(folders: Path) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in folders.parts if "=" in name)
    return {unquote(name): None if text == GAP else unquote(text) for name, text in pairs}
