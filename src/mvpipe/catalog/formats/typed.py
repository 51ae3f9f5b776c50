"""The Source of every format that declares its columns: a reader supplies cells, this tidies them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from mvpipe.catalog.formats.files import blame
from mvpipe.catalog.source import Chunk, Source, Span

CHUNK_CELLS = 2_000_000


@dataclass(frozen=True, kw_only=True)
class TypedSource(Source):
    """Spans count rows."""

    rows: int
    frames: Callable[[Span], Iterator[pl.DataFrame]]

    def split(self, rows: int) -> list[Span]:
        count = max(1, -(-self.rows // rows))
        return [Span(*ends) for ends in pairwise(self.rows * i // count for i in range(count + 1))]

    def chunks(self, span: Span) -> Iterator[Chunk]:
        with blame(self.path, self.format):
            for frame in self.frames(span):
                yield Chunk(frame.fill_nan(None))

    def locate(self, span: Span, records: Sequence[int]) -> list[str]:
        return [f"row {span.start + record + 1}" for record in records]
