"""One row as typed at a command line, and its scores as text."""

import math

import polars as pl

from mvpipe.catalog.formats.cells import NOT_A_VALUE
from mvpipe.catalog.sexagesimal import degrees
from mvpipe.catalog.source import Column
from mvpipe.errors import MvpipeError
from mvpipe.model.fitted import Model

ATYPICAL = 0.001


def describe_row(model: Model, row: str) -> str:
    """The class of a row typed as `RA=170,DE=3.1`, and its scores for each class."""
    cells = [_typed(name, text) for name, text in _pairs(row).items()]
    model.intake([column.name for column, _ in cells], "The row").check_units([c for c, _ in cells])
    table = model.predict(pl.DataFrame([values for _, values in cells]), where="The row")
    # By position, since one of these is renamed if the id has its name.
    _, used, choice, *numbers = table.row(0)
    if choice is None:
        raise MvpipeError("The row has no value for any feature. Give at least one.")
    k = len(model.classes)
    logs, distances, typical = numbers[:k], numbers[k : 2 * k], numbers[2 * k :]
    posteriors = [None if log is None else math.exp(log) for log in logs]
    grid = [["class", "posterior", "log posterior", "distance squared", "typicality"]]
    for name, *values in zip(model.classes, posteriors, logs, distances, typical, strict=True):
        grid.append([name, *("-" if value is None else f"{value:.6g}" for value in values)])
    first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
    lines = [f"{model.kind.upper()} class: {choice}", ""]
    lines += ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in grid]
    if used < (p := len(model.features.names)):
        lines.append(f"\nScored on the {used} of {p} features that it has.")
    if None not in typical and max(typical) < ATYPICAL:
        lines.append(f"\nThe row is unlike every class: each typicality is below {ATYPICAL}.")
    return "\n".join(lines)


def _pairs(row: str) -> dict[str, str]:
    pairs, pending = {}, []
    for piece in row.strip().removesuffix(",").split(","):
        pending.append(piece)  # a name may hold a comma
        if "=" in piece:
            name, _, text = (part.strip() for part in ",".join(pending).rpartition("="))
            if name in pairs:
                raise MvpipeError(f"The row gives {name} twice.")
            pairs[name], pending = text, []
    if pending:
        raise MvpipeError(
            f'The row has "{",".join(pending)}" where NAME=VALUE should be. Write it like '
            "RA=170,DE=3.1,pmRA= with a point for decimals, and nothing for a gap."
        )
    return pairs


def _typed(name: str, text: str) -> tuple[Column, pl.Series]:
    cell, column = pl.Series([text.replace("−", "-")]), Column(name, pl.Float64())
    if not text or cell.str.contains(NOT_A_VALUE)[0]:
        return column, pl.Series(name, [None], pl.Float64)
    if text.lower() in ("true", "false"):
        return column, pl.Series(name, [text.lower() == "true"])
    if (angle := degrees(column, cell, pl.col("text"))) is not None:
        values = cell.to_frame("text").select(angle).to_series()
        column = Column(name, pl.Float64(), "deg")
    elif (values := cell.cast(pl.Int64, strict=False)).has_nulls():
        values = cell.cast(pl.Float64, strict=False)
    return column, (cell if values.has_nulls() else values).alias(name)
