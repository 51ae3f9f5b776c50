"""The rows of one shard, in blocks of the size that a pass works best on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from mvpipe.catalog.manifest import Manifest
from mvpipe.catalog.parts import batches
from mvpipe.stages.job import METER
from mvpipe.stats.passes import block_rows
from mvpipe.stats.rows import Ints, Rows


@dataclass(frozen=True)
class Block:
    """classes: of each row, even an incomplete one. table: the id, then the columns asked for."""

    rows: Rows
    classes: Ints
    table: pl.DataFrame


def row_blocks(
    manifest: Manifest, shard: int, part: Path, size: int, passes: int = 1
) -> Iterator[Rows]:
    """`passes` is how many of these the job makes, for its progress."""
    for batch in batches(manifest, shard, part):
        for rows in batch.rows.blocks(size):
            yield rows
            METER.advance(len(rows) / (passes * manifest.shards[shard].rows or 1))


def named_blocks(
    manifest: Manifest, shard: int, part: Path, columns: Sequence[str] = ()
) -> Iterator[Block]:
    """Blocks with their ids, small enough to hold many numbers for each row and class."""
    size = block_rows(len(manifest.features.names) + 2 * len(manifest.classes), 2**20)
    for batch in batches(manifest, shard, part, [name for name in columns if name != manifest.id]):
        table = pl.DataFrame([batch.ids, *batch.table])
        for start in range(0, len(table) or 1, size):
            at = slice(start, start + size)
            yield Block(batch.rows[at], batch.classes[at], table[at])
        METER.advance(len(table) / (manifest.shards[shard].rows or 1))
