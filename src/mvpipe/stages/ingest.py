"""From raw files to validated Parquet parts and their manifest."""

import json
from pathlib import Path
from typing import Any

from mvpipe.catalog import ingest
from mvpipe.config import Analysis
from mvpipe.stages import store
from mvpipe.stages.job import METER, Job
from mvpipe.stages.tables import write_frames


def plan(*, job: Job, plan: Path, outline: Path, **settings: Any) -> None:
    """Every result rests on the plan, so a new one starts from an empty folder."""
    planned = ingest.plan(Analysis.parse(settings))
    job.folder.discard(keep=[job.log, job.folder.path / "config.yaml"])
    store.save(planned, plan)
    size = sum(file.stat().st_size for file in planned.inputs)
    outline.write_text(json.dumps({"shards": len(planned.shards), "megabytes": size / 1e6}))


def convert(*, plan: Path, shard: int, part: Path, tally: Path) -> None:
    counts = ingest.ingest_shard(store.load(plan), shard, part, lambda n: METER.advance(rows=n))
    store.save(counts, tally)


def gather(
    *,
    plan: Path,
    tallies: list[Path],
    parts: list[Path],
    target: str | None,
    angles: dict[str, float] | None,
    manifest: Path,
) -> None:
    counted = list(map(store.load, tallies))
    found = ingest.gather(store.load(plan), counted, parts, target=target, angles=angles)
    store.save(found, manifest)


def quarantine(*, plan: Path, tallies: list[Path], table: Path) -> None:
    write_frames(ingest.invalid_rows(store.load(plan), list(map(store.load, tallies))), table)
