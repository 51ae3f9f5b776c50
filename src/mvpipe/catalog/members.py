"""Member lists: files of ids that give rows their class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from mvpipe.catalog.formats import expand, open_source
from mvpipe.catalog.ids import as_integers, exact, fingerprints
from mvpipe.catalog.names import find
from mvpipe.catalog.reading import first_fault, placed_chunks
from mvpipe.catalog.source import Source
from mvpipe.catalog.text.dialect import UNDIVIDED
from mvpipe.config import Read
from mvpipe.errors import MvpipeError, listing
from mvpipe.stats.rows import Flags

MAX_MEMBERS = 2_000_000
SIEVE_SHIFT = 40  # keeps 24 bits of a fingerprint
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
        lists: dict[str, pl.Series] = {}
        sources, notes, listed = [], [], []
        for name, pattern in files.items():
            found = [_open(*file, id) for file in expand([pattern], Read(encoding=read.encoding))]
            sources += [source for source, _ in found]
            ids = _read_ids(found, MAX_MEMBERS - sum(map(len, lists.values())))
            lists[name] = ids.unique(maintain_order=True)
            if repeats := len(ids) - len(lists[name]):
                examples = listing(_repeated(ids)[:3])
                notes.append(f"Repeated ids in the list of {name}: {repeats:,}, as {examples}.")
            # In a bare list of names the first passes for a header; only the catalog can tell.
            headers = pl.Series("id", [column for _, column in found if column != id], pl.String)
            ids = pl.concat([lists[name], headers.unique()])
            listed.append(ids.to_frame().with_columns(name=pl.lit(name, pl.Enum(list(files)))))
        pairs = pl.concat(listed)
        if len(lists) > 1 and len(shared := _repeated(pl.concat(lists.values()))):
            notes.append(
                "Ids on more than one member list, whose rows are left unlabelled: "
                f"{len(shared):,}, as {listing(shared[:5])}."
            )
            pairs = pairs.with_columns(pl.when(~pl.col("id").is_in(shared.implode())).then("name"))
        if dtype.is_integer():
            pairs = pairs.with_columns(as_integers(pairs["id"], dtype)).drop_nulls("id")
        pairs = pairs.sort("id", "name").filter(pl.col("id").ne_missing(pl.col("id").shift()))
        ids, classes = pairs.rechunk()
        return cls(lists, ids, classes, others, tuple(sources), tuple(notes))

    def match(self, ids: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The class of each row, and the places in `self.ids` of the members among them."""
        rows = np.flatnonzero(self._sieve[fingerprints(ids) >> SIEVE_SHIFT])
        candidates = ids.gather(rows)
        places = self.ids.search_sorted(candidates).clip(upper_bound=max(0, len(self.ids) - 1))
        listed = self.ids.gather(places).eq_missing(candidates)
        places, rows = places.filter(listed), rows[listed.to_numpy()]
        names = pl.Series([*self.lists, self.others], dtype=pl.String)
        choice = pl.repeat(len(self.lists), len(ids), dtype=pl.UInt32, eager=True)
        choice.scatter(rows, self.classes.gather(places).to_physical().cast(pl.UInt32))
        return names.gather(choice), places

    def unmatched(self, found: pl.Series) -> dict[str, pl.Series]:
        """The ids of each list that no row has, given a flag for each of `self.ids`."""
        matched = self.ids.filter(found).cast(pl.String).implode()
        return {name: ids.filter(~ids.is_in(matched)) for name, ids in self.lists.items()}

    @cached_property
    def _sieve(self) -> Flags:
        """Which fingerprints may be a member's: it spares most rows the binary search."""
        sieve = np.zeros(1 << (64 - SIEVE_SHIFT), dtype=bool)
        sieve[fingerprints(self.ids) >> SIEVE_SHIFT] = True
        return sieve


def _repeated(ids: pl.Series) -> pl.Series:
    return ids.filter(~ids.is_first_distinct()).unique(maintain_order=True)


def _open(path: Path, read: Read, id: str) -> tuple[Source, str]:
    """The list and its column of ids: the one named like the catalog's, or the only one."""
    source = open_source(path, read)
    names = [column.name for column in source.columns]
    if column := find(id, names, str(path)):
        return open_source(path, read, [column]), column
    if names == ["col1", "x"]:  # a vector as R writes it, after its row numbers
        names = ["x"]
    measured = names[0] != "col1" and all(column.dtype.is_numeric() for column in source.columns)
    if len(names) > 1 and source.format == "whitespace" and not measured:
        # The spaces are those within names, such as "NGC 2682 12".
        return _open(path, read.model_copy(update={"separator": UNDIVIDED}), id)
    if len(names) > 1:
        raise MvpipeError(
            f'{path} has no column "{id}", only {listing(names)}. '
            "Name its column of ids like the catalog's, or keep that column alone."
        )
    return open_source(path, read, names), names[0]


def _read_ids(files: Sequence[tuple[Source, str]], most: int) -> pl.Series:
    found = pl.Series("id", dtype=pl.String)
    for source, column in files:
        for span, start, chunk in placed_chunks(source):
            unread = chunk.faults.filter(pl.col("column").fill_null(column) == column)
            if len(unread):
                raise MvpipeError(f"{first_fault(source, span, start, unread)} Fix the row.")
            ids, rounded = exact(chunk.frame[column])
            if rounded:
                raise MvpipeError(f"{source.path}: the id {rounded} {ROUNDED}")
            if len(found.append(ids.drop_nulls().cast(pl.String))) > most:
                raise MvpipeError(
                    f"{source.path}: member lists hold at most {MAX_MEMBERS:,} ids in all. "
                    "Put the class in a column of the catalog and name it as the label."
                )
    if found.is_empty():
        raise MvpipeError(f"{files[0][0].path} lists no ids. Give one on each line.")
    return found
