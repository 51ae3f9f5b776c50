"""Column names as users type them: in any letter case, and never read as a pattern."""

import unicodedata
from collections.abc import Collection, Iterable

import polars as pl

from mvpipe.errors import MvpipeError, listing, suggest


def find(name: str, columns: Collection[str], where: str) -> str | None:
    """The column of exactly this name, else the only one that differs from it in case alone."""
    if name in columns:
        return name
    matches = [column for column in columns if column.casefold() == name.casefold()]
    if len(matches) > 1:
        raise MvpipeError(f'{where}: "{name}" could be {listing(matches)}. Use its exact case.')
    return matches[0] if matches else None


def resolve(name: str, columns: Collection[str], where: str) -> str:
    """As `find`, for a column that must exist. `where` starts the message if it does not."""
    if (column := find(name, columns, where)) is None:
        raise MvpipeError(f'{where}: there is no column "{name}". {suggest(name, columns)}')
    return column


def unused(name: str, taken: Collection[str]) -> str:
    """A name for a column of ours that no column of the user's has, in any letter case."""
    folded = {column.casefold() for column in taken}
    while name.casefold() in folded:
        name += "_"
    return name


def distinct_names(names: Iterable[str]) -> list[str]:
    """col1, col2, ... for columns with no name, and x_2, x_3, ... for a repeated x."""
    given = [unicodedata.normalize("NFC", " ".join(name.split())) for name in names]
    taken: dict[str, None] = {}
    reserved = set(given)
    for position, name in enumerate(given, 1):
        stem, copy = name or f"col{position}", 1
        unique = stem
        while unique in taken or (unique != name and unique in reserved):
            copy += 1
            unique = f"{stem}_{copy}"
        taken[unique] = None
    return list(taken)


def col(*names: str) -> pl.Expr:
    """Exactly these columns: `pl.col` would take "*" and "^a.*$" for patterns."""
    return pl.selectors.by_name(*names).as_expr()
