"""The bootstrap's two passes, a chunk of replicates at a time so that wide tables fit in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mvpipe.catalog.manifest import Manifest
from mvpipe.stages import store
from mvpipe.stages.blocks import row_blocks
from mvpipe.stats import bootstrap
from mvpipe.stats.bootstrap import OutOfBag, Resampling
from mvpipe.stats.moments import Moments
from mvpipe.stats.passes import merge, summarise
from mvpipe.stats.rows import Flags, Floats, Rows


@dataclass(frozen=True)
class Tally:
    """One model's out-of-bag choices, and which replicates it could be fitted to."""

    choices: Floats
    regular: Flags

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.choices + other.choices, self.regular)


def resample(
    *, manifest: Path, part: Path, shard: int, population: Path, replicates: int, sums: Path
) -> None:
    catalog: Manifest = store.load(manifest)
    resampling = _resampling(population, replicates)
    for chunk in resampling.chunks:
        blocks = row_blocks(catalog, shard, part, resampling.block_rows, len(resampling.chunks))
        store.save(summarise(partial(resampling.sums, chunk=chunk), blocks), _file(sums, chunk))


def refit(*, population: Path, sums: Sequence[Path], replicates: int, refits: Path) -> None:
    resampling = _resampling(population, replicates)
    store.save(resampling, refits / "resampling.pickle")
    for chunk in resampling.chunks:
        store.save(store.gather(_file(shard, chunk) for shard in sums), _file(refits, chunk))


def test(*, manifest: Path, part: Path, shard: int, study: Path, refits: Path, tally: Path) -> None:
    catalog: Manifest = store.load(manifest)
    resampling: Resampling = store.load(refits / "resampling.pickle")
    made = store.load(study)
    models, divisor = made.fits.models, made.recipe.covariance
    del made  # it holds the fits to every fold, which is much for a wide table

    # A row's share in each replicate depends on how many can be fitted in all the chunks.
    flags = [
        {kind: [bootstrap.refit(model, moments, divisor)[0]] for kind, model in models.items()}
        for _, moments in replicate_moments(refits)
    ]
    regular = {kind: np.concatenate(parts) for kind, parts in merge(flags).items()}
    tallies = []
    for chunk, moments in replicate_moments(refits):
        testers = {
            kind: OutOfBag(
                model,
                bootstrap.refit(model, moments, divisor)[1],
                resampling.multipliers,
                chunk,
                regular[kind],
            )
            for kind, model in models.items()
        }
        blocks = row_blocks(catalog, shard, part, resampling.block_rows, len(resampling.chunks))
        tallies.append(summarise(partial(_tally, testers), blocks))
        del testers  # before the next chunk's are made
    store.save(merge(tallies), tally)


def replicate_moments(refits: Path) -> Iterator[tuple[range, Moments]]:
    """Each chunk of replicates with its (R, K) moments."""
    resampling: Resampling = store.load(refits / "resampling.pickle")
    for chunk in resampling.chunks:
        yield chunk, resampling.moments(store.load(_file(refits, chunk)))


def _tally(testers: dict[str, OutOfBag], rows: Rows) -> dict[str, Tally]:
    return {kind: Tally(tester.tally(rows), tester.regular) for kind, tester in testers.items()}


def _resampling(population: Path, replicates: int) -> Resampling:
    whole = store.load(population)
    return Resampling(whole.moments.mean, replicates, whole.seed)


def _file(folder: Path, chunk: range) -> Path:
    return folder / f"replicates-{chunk.start:05}.pickle"
