"""The default choice of features: every numeric column that is a usable measurement."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
import polars as pl

from mvpipe.catalog.features import MAX_FEATURES, Features
from mvpipe.catalog.planning import Plan
from mvpipe.catalog.roles import Roles
from mvpipe.catalog.survey import Survey
from mvpipe.errors import MvpipeError, listing
from mvpipe.stats.covariance import redundant
from mvpipe.stats.rows import Floats, Ints

HEAD_ROWS = 4096
SPARSE = 0.2  # share of the labelled rows that a default feature may lack
DEPENDENT = 1e-10  # share of variance left by other columns; single precision leaves some 1e-12

Batches = Iterable[tuple[pl.DataFrame, Ints]]


def measurements(plan: Plan, survey: Survey) -> tuple[list[str], dict[str, str]]:
    """The numeric columns that measure something, and why each of the others does not."""
    given = {plan.id, *plan.label}
    numeric = [c.name for c in plan.columns if c.dtype.is_numeric() and c.name not in given]
    texts = [c.name for c in plan.columns if c.dtype == pl.String and c.name not in given]
    if not numeric + texts:
        return [], {}
    roles, (head, classes) = Roles(plan.columns), survey.head(numeric + texts, HEAD_ROWS)
    errors = {*plan.uncertainties.values(), *(column for _, _, column in plan.correlations)}
    left_out = {
        name: "stored as text"
        for name in texts
        if 2 * head[name].cast(pl.Float64, strict=False).count() > head[name].count()
    }
    for name in numeric:
        if name == plan.weight:
            left_out[name] = "the weight"
        elif name not in survey.total.extremes:
            left_out[name] = "empty"
        elif name in errors or roles.describes_errors(name):
            left_out[name] = "an uncertainty"
        elif roles.is_sexagesimal_part(name):
            left_out[name] = "part of a sexagesimal coordinate"
        elif reason := _numbering(_floats(head, [name])[:, 0], roles.is_identifier(name)):
            left_out[name] = reason
    rest = [name for name in numeric if name not in left_out]
    # The first rows clear most columns, which spares reading the others.
    suspects = _constant(rest, [(head, classes)])
    for name in _constant(suspects, survey.read(suspects)) if suspects else ():
        low, high = survey.total.extremes[name]
        left_out[name] = "constant" if low == high else "constant within each class"
    return [name for name in numeric if name not in left_out], left_out


def choose(
    plan: Plan, survey: Survey, measured: Sequence[str], left_out: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    """The default features among `measured`, and why each other numeric column is left out."""
    names, left_out = list(measured), dict(left_out)
    sizes = survey.sizes().sum(axis=0)
    gaps = dict(zip(names, survey.gaps([[name] for name in names]).sum(axis=1), strict=True))

    def drop(name: str, reason: str) -> None:
        names.remove(name)
        left_out[name] = reason

    for name, missing in gaps.items():
        if (share := missing.sum() / sizes.sum()) > SPARSE:
            drop(name, f"missing in {share:.0%} of the rows")
    while (lost := survey.gaps([names])[0].sum(axis=0) / sizes).max() > 0.5:
        k = int(lost.argmax())
        name = max(reversed(names), key=lambda name: gaps[name][k])
        drop(name, f"missing in {gaps[name][k] / sizes[k]:.0%} of the rows of {survey.classes[k]}")
    if len(names) > MAX_FEATURES:
        raise MvpipeError(
            f"{plan.name} has {len(names):,} numeric columns, and the limit is {MAX_FEATURES:,} "
            "features. Name fewer under features."
        )
    scales = np.array([max(map(abs, survey.total.extremes[name])) for name in names])
    if names and _dependent(names, scales, [survey.head(names, HEAD_ROWS)]):
        for name in _dependent(names, scales, survey.read(names)):
            drop(name, "a linear combination of the columns before it")
    if not names:
        reasons = listing(f"{name} is {reason}" for name, reason in left_out.items())
        raise MvpipeError(
            f"{plan.name} has no column to analyse: {reasons or 'none is numeric'}. "
            "Name the columns under features, or see how the file is read with mvpipe inspect."
        )
    return names, {c.name: left_out[c.name] for c in plan.columns if c.name in left_out}


def _floats(table: pl.DataFrame, names: Sequence[str]) -> Floats:
    return Features(tuple(names)).values(table)


def _numbering(values: Floats, named_as_id: bool) -> str | None:
    """Whether the first values of a column number its rows rather than measure them."""
    values = values[~np.isnan(values)]
    if (values != np.floor(values)).any():
        return None
    if named_as_id or (len(values) and np.abs(values).min() > 1e14 and values.max() < 2**64):
        return "an identifier"
    steps = np.diff(values)
    if len(steps) < 9:
        return None
    apart = np.diff(np.sort(values))
    counts_up = (steps == 1).mean() >= 0.75  # it may restart in each class
    serial = apart.all() and (steps > 0).mean() >= 0.9  # a selection from a numbered catalog
    shuffled = (apart == 1).all()
    return "a row counter" if counts_up or serial or shuffled else None


def _constant(names: list[str], batches: Batches) -> list[str]:
    """The columns with one value in each class."""
    seen: dict[str, Floats] = {name: np.full(256, np.nan) for name in names}
    for table, classes in batches:
        for name in list(seen):
            values = _floats(table, [name])[:, 0]
            known = (classes >= 0) & ~np.isnan(values)
            values, labels, first = values[known], classes[known], seen[name]
            new = np.isnan(first[labels])
            first[labels[new]] = values[new]
            if (values != first[labels]).any():
                del seen[name]
        if not seen:
            break
    return list(seen)


def _dependent(names: list[str], scales: Floats, batches: Batches) -> list[str]:
    """The columns that earlier ones determine, as a colour is by its two magnitudes."""
    count, origin = 0, None
    sums, products = np.zeros(len(names)), np.zeros((len(names), len(names)))
    for table, _ in batches:
        x = _floats(table, names) / scales
        x = x[~np.isnan(x).any(axis=1)]
        if len(x):
            origin = x.mean(axis=0) if origin is None else origin
            x = x - origin
            count, sums, products = count + len(x), sums + x.sum(axis=0), products + x.T @ x
    if count <= len(names) + 2:  # so few rows make any columns dependent
        return []
    scatter = products - np.outer(sums, sums / count)
    return list(compress(names, redundant(scatter[None], DEPENDENT)))
