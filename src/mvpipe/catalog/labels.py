"""Class names from label columns."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import polars as pl

from mvpipe.errors import MvpipeError, listing

MAX_CLASSES = 200


def class_name(label: str) -> str:
    """The label trimmed, and 1.0 as 1, so that a class has one name in every file format."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", unicodedata.normalize("NFC", label.strip()))


def read_labels(table: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """Each row's class: its labels joined by "_", or null where any is blank."""
    parts = []
    for index, column in enumerate(columns):
        labels = table[column].alias(str(index))
        distinct = labels.unique().drop_nulls()
        if len(distinct) > 10 * MAX_CLASSES:
            check_class_count(distinct.cast(pl.String).sort(), columns)
        names = [class_name(label) or None for label in distinct.cast(pl.String)]
        if names != distinct.to_list():
            labels = labels.replace_strict(distinct, names, default=None, return_dtype=pl.String)
        parts.append(labels.cast(pl.String))
    if len(parts) == 1:
        return parts[0]
    return pl.DataFrame(parts).select(pl.concat_str(pl.all(), separator="_")).to_series()


def check_class_count(classes: Collection[str] | pl.Series, columns: Sequence[str]) -> None:
    if len(classes) > MAX_CLASSES:
        raise MvpipeError(
            f"{f'label {listing(columns)}' if columns else 'The catalog'} has more than "
            f"{MAX_CLASSES} classes, which is the limit: {listing(sorted(classes)[:5])}, ... "
            "Name another column, group the values with derive, or keep some with where."
        )


def check_case(classes: Collection[str], columns: Sequence[str]) -> None:
    """Stop at two classes that are spelled almost alike: a typo, or really b and B?"""
    seen: dict[str, str] = {}
    for name in sorted(classes):
        letters = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
        if (twin := seen.setdefault(letters, name)) == name:
            continue
        by_case = twin.casefold() == name.casefold()
        difference = "letter case" if by_case else "spacing, letter forms or a full stop"
        problem = f'The classes "{twin}" and "{name}" differ only in {difference}.'
        if not columns:
            raise MvpipeError(f"{problem} Rename one of them.")
        which = "" if len(columns) == 1 else " for the label column at fault"
        column = columns[0] if columns[0].isidentifier() else f'"{columns[0]}"'
        merged = f"LOWER({column})" if by_case else _renaming(column, name, twin)
        raise MvpipeError(
            f"{problem}\nTo merge them, add{which}\n  derive:\n    {column}: {merged}\n"
            "To keep them apart, rename one:\n"
            f"  derive:\n    {column}: {_renaming(column, name, f'{name}_2')}"
        )


def _renaming(column: str, old: str, new: str) -> str:
    old, new = (name.replace("'", "''") for name in (old, new))
    return f"CASE WHEN {column} = '{old}' THEN '{new}' ELSE {column} END"
