"""Writing tables of any length, as Parquet or as CSV that a spreadsheet opens safely."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from mvpipe.catalog.parts import batch_rows
from mvpipe.catalog.streaming import pulled
from mvpipe.errors import MvpipeError


def write_frames(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Write one or more frames of one schema as one table; the file appears whole or not at all."""
    write = {".parquet": _parquet, ".csv": _csv}.get(path.suffix.lower())
    if write is None:
        raise MvpipeError(f"{path}: end the name of the output in .parquet or .csv.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".mvpipe-", dir=path.parent) as folder:
        draft = Path(folder, "table").absolute()
        write(iter(frames), draft)
        draft.replace(path)


def _parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    first = next(frames)
    with pulled(chain([first], frames), first.schema) as table:
        table.sink_parquet(
            path, compression="lz4", statistics=False, row_group_size=batch_rows(first.width)
        )


def _csv(frames: Iterator[pl.DataFrame], path: Path) -> None:
    from mvpipe.report import guard_frame

    with path.open("wb") as file:
        for number, frame in enumerate(frames):
            guard_frame(frame).write_csv(file, include_header=number == 0)
