"""The checks and choices that need every shard, ending in the manifest."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from mvpipe.catalog import defaults
from mvpipe.catalog.angles import cut_angles
from mvpipe.catalog.expressions import raw_columns, steps_behind
from mvpipe.catalog.features import Features
from mvpipe.catalog.id_checks import id_notes
from mvpipe.catalog.labels import check_case, check_class_count, class_name
from mvpipe.catalog.manifest import InputFile, Manifest, RowCounts, Shard
from mvpipe.catalog.names import find, unused
from mvpipe.catalog.placeholders import check_placeholders
from mvpipe.catalog.planning import Plan
from mvpipe.catalog.shard import Tally
from mvpipe.catalog.survey import Survey, combine
from mvpipe.catalog.units import same_unit
from mvpipe.errors import MvpipeError, listing, suggest
from mvpipe.stats.labels import default_target
from mvpipe.stats.rows import Ints

MAX_COVARIANCE_CELLS = 4_000_000
MAX_MAGNITUDE = 1e100  # sums of squares must stay well within floating point


def gather(
    plan: Plan,
    tallies: Sequence[Tally],
    parts: Sequence[Path],
    *,
    target: str | None,
    angles: Mapping[str, float] | None,
) -> Manifest:
    """Check the catalog as a whole, and settle its features, target and angle cuts."""
    total = combine(tallies)
    _check_rows(plan, total)
    survey = Survey(parts, tallies, total, plan.class_column, _classes(plan, total))
    id_dtype = total.id_types[0] if total.id_types else pl.String()
    notes = [note for source in plan.sources for note in source.notes]
    notes += id_notes(plan, survey, id_dtype)
    _check_classes(plan, survey.classes)
    features, left_out, checks = _features(plan, survey)
    check_placeholders(plan, survey, features)
    gaps, incomplete = _gaps(plan, survey, features)
    fitted = survey.sizes() - incomplete
    chosen = _target(plan, survey.classes, fitted.sum(axis=0), len(features.names), target)
    cuts, angle_notes = cut_angles(plan, survey, features.names, chosen, angles)
    return Manifest(
        columns=plan.columns,
        id=plan.id or unused("row", [column.name for column in plan.columns]),
        features=replace(features, angles=cuts),
        weight=plan.weight,
        classes=survey.classes,
        labelled=plan.class_column is not None,
        target=chosen,
        counts=tuple(fitted.sum(axis=0).tolist()),
        incomplete=tuple(incomplete.sum(axis=0).tolist()),
        gaps=gaps,
        rows=RowCounts(
            read=total.read,
            filtered=total.filtered,
            invalid=total.invalid,
            unlabelled=total.classes[None],
            incomplete=int(incomplete.sum()),
            fitted=int(fitted.sum()),
        ),
        shards=tuple(_shards(tallies, fitted)),
        left_out=left_out,
        checks=checks,
        inputs=_inputs(plan),
        notes=tuple(dict.fromkeys(notes + angle_notes)),
        id_dtype=id_dtype,
        class_column=plan.class_column,
        row_column=plan.row_column,
        derive=plan.derive,
        where=plan.condition,
        missing=plan.missing,
        extremes={name: ends for name, ends in total.extremes.items() if name != plan.row_column},
    )


def _check_rows(plan: Plan, total: Tally) -> None:
    if not total.read:
        raise MvpipeError(f"{plan.name} has no rows.")
    if not total.rows:
        remedy = "Set on_invalid: stop to see the first fault." if total.invalid else "Check where."
        raise MvpipeError(
            f"No row of {plan.name} is left: where rejects {total.filtered:,} and "
            f"{total.invalid:,} are invalid. {remedy}"
        )


def _classes(plan: Plan, total: Tally) -> tuple[str, ...]:
    if plan.class_column is None:
        return ("all",)
    return tuple(sorted(name for name in total.classes if name is not None))


def _check_classes(plan: Plan, classes: Sequence[str]) -> None:
    check_class_count(classes, plan.label)
    check_case(classes, plan.label)
    expected = plan.members.lists if plan.members else [piece.label for piece in plan.pieces]
    if empty := [name for name in expected if name is not None and name not in classes]:
        cause = "Its ids are all on other lists too." if plan.members else "Check its files."
        raise MvpipeError(f"The class {empty[0]} has no rows left. {cause}")
    if not classes:
        raise MvpipeError(f"{plan.name}: no row has a label, as {listing(plan.label)} is empty.")


def _features(plan: Plan, survey: Survey) -> tuple[Features, dict[str, str], tuple[str, ...]]:
    """The features, the columns that the default passed over, and those left to check a halo."""
    measured, left_out = defaults.measurements(plan, survey)
    if plan.features:
        names, left_out = list(plan.features), {}
    else:
        names, left_out = defaults.choose(plan, survey, measured, left_out)
    if strays := [name for name in plan.uncertainties if name not in names]:
        raise MvpipeError(
            f"uncertainties: {strays[0]} is not a default feature. Name the features."
        )
    _check_error_units(plan)
    if len(survey.classes) * len(names) ** 2 > MAX_COVARIANCE_CELLS:
        raise MvpipeError(
            f"{len(survey.classes)} classes of {len(names):,} features are too many: classes × "
            f"features² is at most {MAX_COVARIANCE_CELLS:,}. Name fewer under features."
        )
    for name in names:
        size = max(map(abs, survey.total.extremes.get(name, (0,))))
        if size and not 1 / MAX_MAGNITUDE <= size <= MAX_MAGNITUDE:
            raise MvpipeError(
                f"{plan.name}, column {name}: values of size {size:g} cannot be squared safely. "
                "Rescale it with derive or, if that stands for a gap, list it under read.missing."
            )
    features = Features(
        tuple(names), uncertainties=plan.uncertainties, correlations=plan.correlations
    )
    raw = {column.name: column.unit for column in plan.raw}
    inputs = (find(name, raw, "derive") for name in raw_columns(features.columns, plan.derive))
    features = replace(
        features,
        derive=steps_behind(features.columns, plan.derive),
        units={name: raw[name] for name in inputs if name and raw[name]},
    )
    return features, left_out, tuple(name for name in measured if name not in names)


def _check_error_units(plan: Plan) -> None:
    """Converting would be a guess: Gaia's ra_error, in mas, is also multiplied by cos(dec)."""
    units = {column.name: column.unit for column in plan.columns}
    for name, error in plan.uncertainties.items():
        if units[name] and units[error] and not same_unit(units[name], units[error]):
            raise MvpipeError(
                f"uncertainties: {name} is in {units[name]}, but {error} is in {units[error]}. "
                "Convert it with derive, or leave it out if it is negligible."
            )


def _gaps(
    plan: Plan, survey: Survey, features: Features
) -> tuple[dict[str, tuple[int, ...]], Ints]:
    """The rows of each class that lack each feature, and the incomplete rows by shard and class."""
    needs = {name: [name, features.uncertainties.get(name, name)] for name in features.names}
    if plan.weight:
        needs[plan.weight] = needs.get(plan.weight, [plan.weight])
    *each, incomplete = survey.gaps([*needs.values(), [c for n in needs.values() for c in n]])
    gaps = {name: counts.sum(axis=0).tolist() for name, counts in zip(needs, each, strict=True)}
    sizes, lost = survey.sizes().sum(axis=0), incomplete.sum(axis=0)
    for k in np.flatnonzero(2 * lost > sizes):
        worst = sorted((name for name in gaps if gaps[name][k]), key=lambda name: -gaps[name][k])
        causes = (f"{' or '.join(dict.fromkeys(needs[n]))} in {gaps[n][k]:,}" for n in worst)
        raise MvpipeError(
            f"Gaps cost the class {survey.classes[k]} {lost[k]:,} of its {sizes[k]:,} rows, which "
            f"lack {listing(causes)}. Leave such columns out of features, or keep only the rows "
            f'that have them, with where: "{worst[0]}" IS NOT NULL.'
        )
    return {name: tuple(gaps[name]) for name in features.names}, incomplete


def _target(plan: Plan, classes: Sequence[str], counts: Ints, p: int, given: str | None) -> int:
    if given is not None:
        folded = [name.casefold() for name in classes]
        for spelling in (given, class_name(given)):
            if spelling.casefold() in folded:
                return folded.index(spelling.casefold())
        raise MvpipeError(f'target: there is no class "{given}". {suggest(given, classes)}')
    if plan.members:
        return classes.index(next(iter(plan.members.lists)))
    return default_target(classes, counts, p)


def _shards(tallies: Sequence[Tally], fitted: Ints) -> Iterator[Shard]:
    position = row = 0
    for tally, ranks in zip(tallies, fitted.cumsum(axis=0) - fitted, strict=True):
        yield Shard(tally.rows, position, tuple(ranks.tolist()), row)
        position, row = position + tally.rows, row + tally.read


def _inputs(plan: Plan) -> tuple[InputFile, ...]:
    def described(path: Path, format: str) -> InputFile:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return InputFile(str(path), format, path.stat().st_size, f"sha256:{digest}")

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return tuple(pool.map(described, plan.inputs, plan.inputs.values()))
