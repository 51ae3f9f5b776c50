"""Ingest in three steps, each a job of its own: `plan`, `ingest_shard` for each shard, `gather`."""

from mvpipe.catalog.gathering import gather
from mvpipe.catalog.planning import Plan, plan
from mvpipe.catalog.shard import Tally, ingest_shard, invalid_rows

__all__ = ["Plan", "Tally", "gather", "ingest_shard", "invalid_rows", "plan"]
