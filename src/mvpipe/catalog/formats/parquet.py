"""Parquet files, read page by page, so that a huge row group is never held whole."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

import polars as pl
import pyarrow.parquet as pq

from mvpipe.catalog.formats.arrow import arrow_fields, range_index, to_frame
from mvpipe.catalog.formats.dataset import Partition
from mvpipe.catalog.formats.files import open_seekable
from mvpipe.catalog.formats.typed import Stored, chunk_rows
from mvpipe.catalog.source import Span
from mvpipe.config import Read


def describe(path: Path, read: Read) -> Stored:
    with open_seekable(path) as file:
        parquet = _open(file)
        schema, rows = parquet.schema_arrow, parquet.metadata.num_rows
        fields = arrow_fields(schema, parquet.metadata.metadata)
    folders = read.cells if isinstance(read, Partition) else {}
    stored = Stored(fields, partial(_frames, path), rows)
    return stored.with_implied({**range_index(schema, rows), **folders})


def _open(file: BinaryIO) -> pq.ParquetFile:
    return pq.ParquetFile(
        file, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
    )


def _frames(path: Path, wanted: Sequence[int], span: Span) -> Iterator[pl.DataFrame]:
    with open_seekable(path) as file:
        parquet = _open(file)
        names = parquet.schema_arrow.names
        groups, start, stop = [], 0, 0
        for group in range(parquet.num_row_groups):
            if stop >= span.stop:
                break
            stop += parquet.metadata.row_group(group).num_rows
            if stop <= span.start:
                start = stop
            else:
                groups.append(group)
        # Names select columns only while no name repeats or reads as the path into a struct.
        by_name = len(set(names)) == len(names) and not any("." in name for name in names)
        columns = [names[number] for number in wanted] if by_name else None
        for batch in parquet.iter_batches(chunk_rows(len(names)), groups, columns):
            first, last = max(span.start - start, 0), min(span.stop - start, len(batch))
            if first < last:
                yield to_frame((batch if by_name else batch.select(wanted))[first:last], wanted)
            if (start := start + len(batch)) >= span.stop:
                break
