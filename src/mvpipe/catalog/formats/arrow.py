"""Arrow files and streams (Feather), and the schema that they share with Parquet."""

import io
import mmap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import polars as pl
import pyarrow as pa

from mvpipe.catalog.formats.astropy_header import annotate
from mvpipe.catalog.formats.cells import ARRAY, Field
from mvpipe.catalog.formats.files import open_seekable
from mvpipe.catalog.formats.typed import Stored, chunk_rows, pieces
from mvpipe.catalog.source import Span
from mvpipe.config import Read


def describe(path: Path, read: Read) -> Stored:
    content, release = _map(path)
    reader = _reader(content)
    sizes = []
    for batch in _batches(reader, 0):
        sizes.append(len(batch))
        release()
    schema = reader.schema
    fields = arrow_fields(schema, schema.metadata)
    stored = Stored(fields, partial(_frames, path, (0, *accumulate(sizes))), sum(sizes))
    return stored.with_implied(range_index(schema, sum(sizes)))


def arrow_fields(schema: pa.Schema, metadata: Mapping[bytes, bytes] | None) -> list[Field]:
    fields = []
    for field in schema:
        labels = field.metadata or {}
        unit, description, ucd = (
            labels.get(key, b"").decode() for key in (b"unit", b"description", b"ucd")
        )
        # An extension type that no imported library has registered shows only in the labels.
        extended = isinstance(field.type, pa.BaseExtensionType) or b"ARROW:extension:name" in labels
        opaque = extended or pa.types.is_nested(field.type)
        dtype = ARRAY if opaque else pl.Series(pa.nulls(0, field.type)).dtype
        fields.append(Field(field.name, dtype, unit, description, ucd))
    return annotate(fields, (metadata or {}).get(b"table_meta_yaml", b"").decode().splitlines())


def range_index(schema: pa.Schema, rows: int) -> dict[str, range]:
    """pandas stores a named index of evenly spaced ids as a note, not as a column."""
    indices = (schema.pandas_metadata or {}).get("index_columns", ())
    ranges = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in indices
        if isinstance(index, dict) and index["name"] is not None
    }
    return {name: ids for name, ids in ranges.items() if len(ids) == rows}  # else it is stale


def to_frame(batch: pa.RecordBatch, numbers: Sequence[int]) -> pl.DataFrame:
    return pl.DataFrame(batch.rename_columns([str(number) for number in numbers]))


def _map(path: Path) -> tuple[pa.Buffer, Callable[[], None]]:
    """The content, and a function that stops the pages read so far counting as memory in use."""
    with open_seekable(path) as file:
        if isinstance(file, io.BytesIO):
            return pa.py_buffer(file.getvalue()), lambda: None
        pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return pa.py_buffer(pages), partial(pages.madvise, mmap.MADV_DONTNEED)


def _reader(content: pa.Buffer) -> pa.RecordBatchReader:
    opener = pa.ipc.open_file if content[:6] == b"ARROW1" else pa.ipc.open_stream
    # Asking for some fields only would copy each record batch whole, however large.
    return opener(content)


def _batches(reader: pa.RecordBatchReader, skip: int) -> Iterator[pa.RecordBatch]:
    if isinstance(reader, pa.RecordBatchFileReader):
        return map(reader.get_batch, range(skip, reader.num_record_batches))
    return (batch for number, batch in enumerate(reader) if number >= skip)


def _frames(
    path: Path, edges: Sequence[int], wanted: Sequence[int], span: Span
) -> Iterator[pl.DataFrame]:
    content, release = _map(path)
    skip = sum(stop <= span.start for stop in edges[1:])
    overlapping = [(start, stop) for start, stop in pairwise(edges[skip:]) if start < span.stop]
    batches = _batches(_reader(content), skip)
    rows = chunk_rows(len(wanted))
    held, count = [], 0
    for (start, stop), batch in zip(overlapping, batches, strict=False):
        for piece in pieces(Span(max(span.start, start), min(span.stop, stop)), rows):
            held.append(batch.select(wanted)[piece.start - start : piece.stop - start])
            held[-1].validate(full=True)
            count += len(held[-1])
            if count >= rows or piece.stop == span.stop:
                # Joining copies the rows, so that no frame depends on the mapped file.
                yield to_frame(pa.concat_batches(held), wanted)
                held, count = [], 0
                release()
