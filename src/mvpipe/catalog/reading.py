"""A whole catalog as one data frame."""

import os
import warnings
from collections.abc import Iterator, Sequence

import polars as pl

from mvpipe.catalog.agreement import common_columns
from mvpipe.catalog.formats import expand, open_source
from mvpipe.catalog.formats.typed import TypedSource
from mvpipe.catalog.source import Caution, Chunk, Source, Span
from mvpipe.config import Read
from mvpipe.errors import MvpipeError

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def read_catalog(catalog: Paths, **read: object) -> pl.DataFrame:
    """The rows of a path, a glob or a list of those, with null for each gap.

    The keywords are the `read` settings: format, separator, columns, encoding, missing, readme
    and table. The first unreadable cell or row raises MvpipeError. A UserWarning tells of rows
    or columns that may be absent, as in a download that was cut short.
    """
    tables = open_catalog(catalog, read)
    columns = common_columns([source for source, _ in tables], ())
    schema = pl.Schema({column.name: column.dtype for column in columns})
    frame = pl.concat(_conform(_whole(source), schema) for source, _ in tables)
    for source, _ in tables:
        for note in source.notes:
            if isinstance(note, Caution):
                warnings.warn(f"{source.path}: {note}", stacklevel=2)
    if any(isinstance(source, TypedSource) for source, _ in tables):
        return frame
    return frame.with_columns(_written_as_integers(frame, tables))


def open_catalog(catalog: Paths, read: dict[str, object]) -> list[tuple[Source, Read]]:
    paths = [catalog] if isinstance(catalog, str | os.PathLike) else catalog
    files = expand([os.fspath(path) for path in paths], Read.parse(read, "read"))
    if not files:
        raise MvpipeError("The list of files is empty. Give at least one path.")
    return [(open_source(path, settings), settings) for path, settings in files]


def placed_chunks(source: Source) -> Iterator[tuple[Span, int, Chunk]]:
    """Every chunk, with its span and the number of records before it there."""
    for span in source.split(2**40):
        start = 0
        for chunk in source.chunks(span):
            yield span, start, chunk
            start += chunk.frame.height


def first_fault(source: Source, span: Span, start: int, faults: pl.DataFrame) -> str:
    """Where the first of a chunk's faults is, and what it is."""
    row, column, value, reason = faults.sort("row", maintain_order=True).row(0)
    where = f"{source.path}, {source.locate(span, [start + row])[0]}"
    shown = value if len(value or "") <= 80 else f"{value[:80]}..."
    return where + ("" if column is None else f", column {column}") + f': "{shown}" {reason}.'


def _whole(source: Source) -> pl.DataFrame:
    frames = [pl.DataFrame(schema={column.name: column.dtype for column in source.columns})]
    for span, start, chunk in placed_chunks(source):
        if chunk.faults.height:
            remedy = "Fix it or, if the value stands for a gap, list it under missing."
            if chunk.faults.sort("row", maintain_order=True)["column"][0] is None:
                remedy = "Fix the row."
            raise MvpipeError(f"{first_fault(source, span, start, chunk.faults)}\n{remedy}")
        frames.append(chunk.frame)
    return pl.concat(frames)


def _conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    return pl.DataFrame([frame[name].cast(dtype) for name, dtype in schema.items()])


def _written_as_integers(frame: pl.DataFrame, tables: list[tuple[Source, Read]]) -> list[pl.Series]:
    """The columns of text files that no cell gives a decimal point, read again to be exact.

    Codes such as 00501 stay text, since nothing here says which column is the id.
    """
    floats = (column.alias("") for column in frame if column.dtype == pl.Float64)
    names = [name for name, dtype in frame.schema.items() if dtype == pl.Float64]
    names = [n for n, x in zip(names, floats, strict=True) if x.count() and (x == x.floor()).all()]
    if not names:
        return []
    texts = [_whole(open_source(source.path, read, names)) for source, read in tables]
    integers = []
    for name in names:
        cells = pl.concat(text[name].cast(pl.String).alias("") for text in texts)
        cells = cells.set(frame[name].alias("").is_null(), None)
        values = cells.cast(pl.Int64, strict=False)
        signed_zero = cells.str.contains("^-0+$").any()  # as in a declination of -00 30
        if values.count() == cells.count() and not signed_zero:
            coded = cells.str.contains("^0[0-9]{3}").any()
            integers.append((cells if coded else values).alias(name))
    return integers
