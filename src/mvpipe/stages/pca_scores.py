"""The pass that writes every row's principal components."""

from pathlib import Path

import polars as pl

from mvpipe.errors import NotEstimableError
from mvpipe.model.columns import beside
from mvpipe.stages import store
from mvpipe.stages.blocks import Block, named_blocks
from mvpipe.stages.tables import write_frames
from mvpipe.stats.passes import each
from mvpipe.stats.pca import Components

MOST_COMPONENTS = 10


def project(
    *, manifest: Path, part: Path, shard: int, population: Path, pca: dict[str, bool], scores: Path
) -> None:
    try:
        components = Components.of(store.load(population).moments.total(), scale=pca["scale"])
    except NotEstimableError:  # the chapter says why
        components = None

    def table(block: Block) -> pl.DataFrame:
        values = [*components.transform(block.rows.x, MOST_COMPONENTS).T] if components else []
        columns = [pl.Series(f"PC{i}", v, nan_to_null=True) for i, v in enumerate(values, 1)]
        return beside(block.table, columns)

    write_frames(each(table, named_blocks(store.load(manifest), shard, part)), scores)
