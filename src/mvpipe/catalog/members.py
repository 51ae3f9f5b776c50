"""Member lists: files of ids that give rows their class."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from mvpipe.catalog.formats import expand, open_source
from mvpipe.catalog.ids import as_integers, exact
from mvpipe.catalog.names import find
from mvpipe.catalog.source import Source
from mvpipe.config import Read
from mvpipe.errors import MvpipeError, listing

MAX_MEMBERS = 10_000_000
ROUNDED = (
    "was rounded to a floating-point number, so members cannot be matched on it. "
    "Export the table again with its ids as integers or text, not through a spreadsheet."
)


@dataclass(frozen=True)
class Members:
    """lists: the distinct ids of each class as text, in the order of the config.
    ids, classes: every listed id in rising order, typed like the catalog's, and its class, which
        is null for an id on two lists.
    """

    lists: dict[str, pl.Series]
    ids: pl.Series
    classes: pl.Series
    others: str | None
    sources: tuple[Source, ...]
    notes: tuple[str, ...]

    @classmethod
    def load(
        cls, files: Mapping[str, str], others: str | None, id: str, dtype: pl.DataType, read: Read
    ) -> Self:
        lists, sources, notes = {}, [], []
        for name, pattern in files.items():
            found = [_open(*file, id) for file in expand([pattern], Read(encoding=read.encoding))]
            sources += [source for source, _ in found]
            ids = pl.concat(_read_ids(*pair) for pair in found).drop_nulls()
            if ids.is_empty():
                raise MvpipeError(f"{pattern} lists no ids. Give one on each line.")
            lists[name] = ids.unique(maintain_order=True)
            if repeats := len(ids) - len(lists[name]):
                examples = listing(ids.filter(ids.is_duplicated()).unique(maintain_order=True)[:3])
                notes.append(f"Repeated ids in the list of {name}: {repeats:,}, as {examples}.")
        pairs = pl.concat(ids.to_frame().with_columns(name=pl.lit(k)) for k, ids in lists.items())
        twice = pairs["id"].is_duplicated()
        if len(shared := pairs["id"].filter(twice).unique(maintain_order=True)):
            notes.append(
                f"Ids on more than one member list, whose rows are left unlabelled: "
                f"{len(shared):,}, as {listing(shared[:5])}."
            )
        pairs = pl.DataFrame([_typed(pairs["id"], dtype), pairs["name"].set(twice, None)])
        pairs = pairs.drop_nulls("id").unique("id").sort("id").rechunk()
        return cls(lists, pairs["id"], pairs["name"], others, tuple(sources), tuple(notes))

    def match(self, ids: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The class of each row, and the places in `self.ids` of the members among them."""
        classes = pl.repeat(self.others, len(ids), dtype=pl.String, eager=True)
        if self.ids.is_empty():
            return classes, pl.Series(dtype=pl.UInt32)
        nearest = self.ids.search_sorted(ids).clip(upper_bound=len(self.ids) - 1)
        listed = self.ids.gather(nearest).eq_missing(ids)
        return self.classes.gather(nearest).zip_with(listed, classes), nearest.filter(listed)

    def unmatched(self, found: pl.Series) -> dict[str, pl.Series]:
        """The ids of each list that no row has, given a flag for each of `self.ids`."""
        matched = self.ids.filter(found).cast(pl.String).implode()
        return {name: ids.filter(~ids.is_in(matched)) for name, ids in self.lists.items()}


def _typed(ids: pl.Series, dtype: pl.DataType) -> pl.Series:
    return as_integers(ids, dtype) if dtype.is_integer() else ids


def _open(path: Path, read: Read, id: str) -> tuple[Source, str]:
    """The list and its column of ids: the one named like the catalog's, or the only one."""
    names = [column.name for column in open_source(path, read).columns]
    column = find(id, names, str(path)) or names[0]
    if len(names) > 1 and column.casefold() != id.casefold():
        raise MvpipeError(
            f'{path} has no column "{id}", only {listing(names)}. '
            "Name its column of ids like the catalog's, or keep that column alone."
        )
    return open_source(path, read, [column]), column


def _read_ids(source: Source, column: str) -> pl.Series:
    batches, count = [pl.Series("id", dtype=pl.String)], 0
    for span in source.split(MAX_MEMBERS):
        for chunk in source.chunks(span):
            ids, rounded = exact(chunk.frame[column])
            if rounded:
                raise MvpipeError(f"{source.path}: the id {rounded} {ROUNDED}")
            if (count := count + len(ids)) > MAX_MEMBERS:
                raise MvpipeError(
                    f"{source.path} lists more than {MAX_MEMBERS:,} ids, which is the limit. "
                    "Put the class in a column of the catalog and name it as the label."
                )
            batches.append(ids.cast(pl.String))
    return pl.concat(batches)
