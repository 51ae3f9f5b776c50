"""Ingest from start to end, for the tests of its pieces."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import polars as pl

from mvpipe.catalog import ingest, parts
from mvpipe.catalog.manifest import Manifest
from mvpipe.config import Analysis
from mvpipe.stats.rows import Rows


@dataclass
class Ingested:
    manifest: Manifest
    rows: Rows
    classes: list
    ids: pl.Series
    invalid: pl.DataFrame
    parts: list

    @property
    def notes(self):
        return "\n".join(self.manifest.notes)


def saved(folder, table):
    """A path as it is; text, or a table as Parquet, in a new file."""
    if isinstance(table, Path):
        return str(table)
    path = Path(mkdtemp(dir=folder), "table")
    if isinstance(table, str):
        path.write_text(table)
    else:
        pl.DataFrame(table).write_parquet(path)
    return str(path)


def run(folder, table=None, **settings):
    if table is not None:
        settings["catalog"] = saved(folder, table)
    analysis = Analysis.parse(settings)
    plan = _sent(ingest.plan(analysis))
    out = Path(mkdtemp(dir=folder, prefix="a [b] {c} é*"))
    paths = [out / f"{index}.parquet" for index in range(len(plan.shards))]
    tallies = [_sent(ingest.ingest_shard(plan, *shard)) for shard in enumerate(paths)]
    manifest = ingest.gather(plan, tallies, paths, target=analysis.target, angles=analysis.angles)
    batches = [b for shard in enumerate(paths) for b in parts.batches(_sent(manifest), *shard)]
    classes = np.concatenate([batch.classes for batch in batches])
    return Ingested(
        manifest,
        Rows.concatenate([batch.rows for batch in batches]),
        [manifest.classes[k] if k >= 0 else None for k in classes],
        pl.concat(batch.ids for batch in batches),
        pl.concat(ingest.invalid_rows(plan, tallies)),
        paths,
    )


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def _sent(value):
    return pickle.loads(pickle.dumps(value))
