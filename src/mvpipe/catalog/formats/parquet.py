"""Parquet files."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from mvpipe.catalog.formats.typed import TypedSource
from mvpipe.catalog.source import Column, Source, Span
from mvpipe.config import Read


def open_parquet(path: Path, read: Read, as_text: Collection[str]) -> Source:
    table = pl.scan_parquet(path, glob=False)
    columns = tuple(Column(*item) for item in table.collect_schema().items())
    rows = table.select(pl.len()).collect().item()
    frames = partial(_frames, path)
    return TypedSource(path=path, format="parquet", columns=columns, rows=rows, frames=frames)


def _frames(path: Path, span: Span) -> Iterator[pl.DataFrame]:
    yield from pl.scan_parquet(path, glob=False)[span.start : span.stop].collect_batches()
