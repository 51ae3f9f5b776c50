"""Frames made in Python as a polars query, so that polars writes one while the next is made."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import polars as pl
from polars.io.plugins import register_io_source


@contextmanager
def pulled(frames: Iterable[pl.DataFrame], schema: pl.Schema) -> Iterator[pl.LazyFrame]:
    """A query to sink once. An error in making the frames is raised as it is, afterwards."""
    failures: list[BaseException] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from frames
        except Exception as error:  # Polars would wrap it in one of its own
            failures.append(error)

    yield register_io_source(source, schema=schema)
    if failures:
        raise failures[0]
