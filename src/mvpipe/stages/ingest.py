"""From raw files to validated Parquet parts and their manifest."""

import json
from pathlib import Path
from typing import Any

from mvpipe.catalog import ingest
from mvpipe.config import Analysis
from mvpipe.report import guard_frame
from mvpipe.stages import store
from mvpipe.stages.job import Job


def plan(*, job: Job, plan: Path, outline: Path, **settings: Any) -> None:
    """Every result rests on the plan, so a new one starts from an empty folder."""
    planned = ingest.plan(Analysis.parse(settings))
    job.folder.discard(keep=[job.log, job.folder.path / "config.yaml"])
    store.save(planned, plan)
    size = sum(file.stat().st_size for file in planned.inputs)
    outline.write_text(json.dumps({"shards": len(planned.shards), "megabytes": size / 1e6}))


def convert(*, plan: Path, shard: int, part: Path, tally: Path) -> None:
    store.save(ingest.ingest_shard(store.load(plan), shard, part), tally)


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
    frames = ingest.invalid_rows(store.load(plan), list(map(store.load, tallies)))
    with table.open("wb") as file:
        for number, frame in enumerate(frames):
            guard_frame(frame).write_csv(file, include_header=number == 0)
