"""From the rows to the fits: one pass for moments and a sample, and one more if robust."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mvpipe.catalog.manifest import Manifest
from mvpipe.stages import store
from mvpipe.stages.blocks import row_blocks
from mvpipe.stages.population import Population
from mvpipe.stats.covariance import Shrinkage
from mvpipe.stats.decision import Costs, Priors
from mvpipe.stats.discriminant import KINDS, Recipe
from mvpipe.stats.draws import FOLDS
from mvpipe.stats.moments import Divisor, Moments
from mvpipe.stats.passes import summarise
from mvpipe.stats.study import Study
from mvpipe.stats.training import Census, Training, Trimming


def count(*, manifest: Path, part: Path, shard: int, seed: int, census: Path) -> None:
    catalog: Manifest = store.load(manifest)
    counts = np.array(catalog.counts, float)
    size = Moments.block_rows(len(catalog.features.names), FOLDS * len(counts))
    blocks = row_blocks(catalog, shard, part, size)
    store.save(summarise(lambda rows: Census.of(rows, counts, seed), blocks), census)


def gather(*, censuses: Sequence[Path], seed: int, population: Path) -> None:
    census: Census = store.gather(censuses)
    whole = Population(census.by_fold, census.by_fold.total(), census.sample(seed), seed)
    store.save(whole, population)


def fence(*, population: Path, trimming: Path) -> None:
    whole: Population = store.load(population)
    store.save(Trimming.of(whole.sample, len(whole.moments), whole.seed), trimming)


def trim(*, manifest: Path, part: Path, shard: int, trimming: Path, trimmed: Path) -> None:
    catalog: Manifest = store.load(manifest)
    size = Moments.block_rows(len(catalog.features.names), len(catalog.classes))
    blocks = row_blocks(catalog, shard, part, size)
    store.save(summarise(store.load(trimming).moments, blocks), trimmed)


def fit(
    *,
    manifest: Path,
    population: Path,
    trimming: Path | None = None,
    trimmed: Sequence[Path] = (),
    priors: Priors,
    costs: Costs,
    covariance: Divisor,
    shrinkage: Shrinkage,
    stepwise: bool,
    study: Path,
) -> None:
    catalog: Manifest = store.load(manifest)
    whole: Population = store.load(population)
    recipe = Recipe.of(
        catalog.classes,
        catalog.features.names,
        whole.moments,
        priors=priors,
        costs=costs,
        covariance=covariance,
        shrinkage=shrinkage,
        stepwise=stepwise,
    )
    fences = store.load(trimming) if trimming else None
    training = Training(whole.by_fold, whole.sample, whole.seed, fences, store.gather(trimmed))
    made = Study.of(recipe, training, catalog.target)
    if not len(made.fits.columns):
        reason = "Stepwise selection found no feature that separates the classes (p < 0.05)."
        reasons = dict.fromkeys((*KINDS, "fisher"), reason)
        nothing = replace(made.fits, models={}, fisher=None, reasons=reasons)
        made = replace(made, fits=nothing, selectors=())
    store.save(made, study)
