"""The pass that finds the halo's candidates, and counts the replicates that keep each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import polars as pl

from mvpipe.catalog.manifest import Manifest
from mvpipe.model.columns import beside, class_series, score_columns
from mvpipe.stages import store
from mvpipe.stages.blocks import Block, named_blocks
from mvpipe.stages.bootstrap import replicate_moments
from mvpipe.stages.tables import write_frames
from mvpipe.stats.halo import HaloRules, Rule, Sideband
from mvpipe.stats.passes import Additive, each, merge
from mvpipe.stats.rows import Floats, Ints, Rows
from mvpipe.stats.sample import draw, entrants
from mvpipe.stats.scores import Scores

# The groups of a portrait, the rows that it keeps of each, and the most columns that it checks.
MEMBER, CANDIDATE, OTHER = range(3)
PORTRAYED, CHECKS = 2000, 12


@dataclass(frozen=True)
class Portrait:
    """A seeded sample of members, candidates and other rows: features, then `check_columns`."""

    rows: Rows
    seed: int

    def __add__(self, other: Self) -> Self:
        rows = Rows.concatenate([self.rows, other.rows])
        return type(self)(draw(rows, np.full(3, PORTRAYED), self.seed), self.seed)


@dataclass(frozen=True)
class Find(Additive):
    """How many rows lie outside the target, and how many of them each rule picks.

    refitted: for each shard, the bootstrap replicates that the rule could be fitted to.
    """

    outside: int
    picked: dict[Rule, int]
    sideband: Sideband | None
    portrait: Portrait
    refitted: tuple[int, ...] = ()


def check_columns(catalog: Manifest) -> tuple[str, ...]:
    return catalog.checks[:CHECKS]


def search(
    *,
    manifest: Path,
    part: Path,
    shard: int,
    study: Path,
    refits: Path | None = None,
    halo: dict[str, Any],
    candidates: Path,
    find: Path,
) -> None:
    """`candidates` gets the rows of halo.csv, in catalog order."""
    catalog: Manifest = store.load(manifest)
    made = store.load(study)
    rule, seed = halo["rule"], made.seed
    rules = HaloRules(made.fits, made.recipe, catalog.target, halo["level"])
    fits, checks, usable = made.fits, check_columns(catalog), rules.possible
    del made

    def sift(block: Block) -> tuple[Rows, pl.DataFrame, Find]:
        outside = np.flatnonzero(block.classes != catalog.target)
        scores = Scores.of(fits.models, fits.shells, block.rows[outside])
        passing = {name: rules.passes(name, scores) for name in usable}
        at = outside[passing[rule]] if rule in usable else outside[:0]
        sideband = (
            rules.sideband(scores, passing[rule]) if rule == "shell" and rule in usable else None
        )
        group = np.where(block.classes == catalog.target, MEMBER, OTHER)
        group[at] = CANDIDATE
        members = catalog.counts[catalog.target]
        sizes = np.array([members, 0, sum(s.rows for s in catalog.shards) - members])
        portrait = _portrait(block, group, sizes, checks, seed)
        picked = {name: int(flags.sum()) for name, flags in passing.items()}
        found = Find(len(outside), picked, sideband, portrait)
        return block.rows[at], _table(catalog, rules, block, at), found

    # The replicates of a wide table do not all fit in memory, so the candidates wait on disk.
    candidates.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=candidates.parent) as folder:
        spool: list[Path] = []
        found: Any = None
        columns = [*catalog.features.names, *checks]
        for rows, table, more in each(sift, named_blocks(catalog, shard, part, columns)):
            found = merge([found, more])
            if len(rows) or not spool:
                spool.append(Path(folder, str(len(spool))))
                store.save((rows, table), spool[-1])
        chunks = replicate_moments(refits) if refits and rule in usable else ()
        shares, replicates = rules.poll(
            rule, (moments for _, moments in chunks), lambda: (store.load(p)[0] for p in spool)
        )
        write_frames(_with_shares(spool, shares), candidates)
    store.save(replace(found, refitted=(replicates,)), find)


def _portrait(
    block: Block, group: Ints, sizes: Floats, checks: tuple[str, ...], seed: int
) -> Portrait:
    rows = entrants(Rows(block.rows.x, group, block.rows.position), sizes, PORTRAYED, seed)
    rows = draw(rows, np.full(3, PORTRAYED), seed)
    at = rows.positions - block.rows.position[0] if len(rows) else rows.positions
    extra = [block.table[name].gather(at).cast(pl.Float64).to_numpy() for name in checks]
    return Portrait(Rows(np.column_stack([rows.x, *extra]), rows.label, rows.positions), seed)


def _table(catalog: Manifest, rules: HaloRules, block: Block, at: Ints) -> pl.DataFrame:
    fits, rows = rules.fits, block.rows[at]
    scores = Scores.of(fits.models, fits.shells, rows)
    columns = [class_series("true_class", block.classes[at], catalog.classes)]
    columns += score_columns(scores, fits.shells, catalog.classes)
    distance = pl.Series("distance_squared", rules.distance_squared(scores))
    own = pl.DataFrame(
        [
            block.table[name].gather(at)
            for name in dict.fromkeys([catalog.id, *catalog.features.names])
        ]
    )
    return beside(own, [distance, *columns])


def _with_shares(spool: list[Path], shares: Floats | None) -> Iterator[pl.DataFrame]:
    start = 0
    for path in spool:
        table = store.load(path)[1]
        own = np.full(len(table), np.nan) if shares is None else shares[start : start + len(table)]
        yield beside(table, [pl.Series("bootstrap_share", own, nan_to_null=True)])
        start += len(table)
