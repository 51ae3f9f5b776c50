"""The pass that counts what moments do not hold: histograms, and third and fourth powers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mvpipe.catalog.manifest import Manifest
from mvpipe.stages import store
from mvpipe.stages.blocks import row_blocks
from mvpipe.stages.population import Population
from mvpipe.stats import mardia
from mvpipe.stats.exploration import histogram_edges, histograms
from mvpipe.stats.passes import Additive, block_rows, summarise
from mvpipe.stats.rows import Floats, Rows
from mvpipe.stats.typicality import Shells


@dataclass(frozen=True)
class Survey(Additive):
    heights: Floats
    shape: mardia.Shape | None


def survey(*, manifest: Path, part: Path, shard: int, population: Path, survey: Path) -> None:
    catalog: Manifest = store.load(manifest)
    whole: Population = store.load(population)
    classes, p = whole.moments.mean.shape
    edges = histogram_edges(whole.sample, classes)
    shells = Shells.of(whole.moments, np.arange(p)) if p <= mardia.MOST_FEATURES else None

    def summary(rows: Rows) -> Survey:
        shape = mardia.Shape.of(shells, rows) if shells else None
        return Survey(histograms(rows, edges, classes), shape)

    blocks = row_blocks(catalog, shard, part, max(block_rows(p, 2**19), 2**13))
    store.save(summarise(summary, blocks), survey)
