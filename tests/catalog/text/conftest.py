import pickle
from typing import NamedTuple

import polars as pl
import pytest

from mvpipe.catalog.text import open_text, open_xlsx
from mvpipe.config import Read


class Result(NamedTuple):
    source: object
    frame: pl.DataFrame
    faults: list  # of (place, column, value, reason)


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """Read a path, or some content, as ingest does: span by span, from a copy of the source."""
    scratch = tmp_path_factory.mktemp("text") / "a [table].txt"

    def load(file, as_text=(), rows=10**6, **read):
        if isinstance(file, str | bytes):
            scratch.write_bytes(file.encode() if isinstance(file, str) else file)
            file = scratch
        opener = open_xlsx if file.suffix == ".xlsx" else open_text
        source = pickle.loads(pickle.dumps(opener(file, Read(**read), as_text)))
        schema = {column.name: column.dtype for column in source.columns}
        frames, faults = [pl.DataFrame(schema=schema)], []
        for span in source.split(rows):
            first = 0
            for chunk in source.chunks(span):
                if len(chunk.faults):
                    places = source.locate(span, (chunk.faults["row"] + first).to_list())
                    faults += zip(places, *chunk.faults.drop("row"), strict=True)
                frames.append(chunk.frame)
                first += len(chunk.frame)
        return Result(source, pl.concat(frames), faults)

    return load
