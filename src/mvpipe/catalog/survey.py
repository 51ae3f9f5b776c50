"""Questions about a whole catalog, put to its parts in bounded memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from mvpipe.catalog.parts import batch_rows, class_indices, lacking, read_part, scan_part
from mvpipe.catalog.shard import Tally
from mvpipe.stats.rows import Ints


@dataclass(frozen=True)
class Survey:
    """`total` sums `tallies`. It answers most questions, so few of them read any rows."""

    parts: Sequence[Path]
    tallies: Sequence[Tally]
    total: Tally
    class_column: str | None
    classes: tuple[str, ...]

    def read(
        self, columns: Sequence[str], shards: Sequence[int] | None = None
    ) -> Iterator[tuple[pl.DataFrame, Ints]]:
        """Batches of these columns, each with the class of its rows."""
        names = list(dict.fromkeys(filter(None, [*columns, self.class_column])))
        for table in self.tables(names, shards):
            yield table, class_indices(table, self.class_column, self.classes)

    def tables(
        self, columns: Sequence[str], shards: Sequence[int] | None = None
    ) -> Iterator[pl.DataFrame]:
        for shard in range(len(self.parts)) if shards is None else shards:
            scan, rows = scan_part(self.parts[shard]), self.tallies[shard].rows
            for _, table in read_part(scan, columns, rows, batch_rows(len(columns))):
                yield table

    def head(self, columns: Sequence[str], rows: int) -> tuple[pl.DataFrame, Ints]:
        """The first rows of the catalog, however it was split."""
        tables: list[pl.DataFrame] = []
        for table, _ in self.read(columns):
            tables.append(table)
            if sum(map(len, tables)) >= rows:
                break
        head = pl.concat(tables).head(rows)
        return head, class_indices(head, self.class_column, self.classes)

    def sizes(self) -> Ints:
        """(shards, classes) labelled rows."""
        if self.class_column is None:
            return np.array([[tally.rows] for tally in self.tallies])
        return np.array([[tally.classes[k] for k in self.classes] for tally in self.tallies])

    def gaps(self, groups: Sequence[Sequence[str]]) -> Ints:
        """(groups, shards, classes) labelled rows that have a gap in any column of the group."""
        counts = np.zeros((len(groups), len(self.parts), len(self.classes) + 1), dtype=np.int64)
        for shard, tally in enumerate(self.tallies):
            gappy = [[name for name in group if tally.gaps[name]] for group in groups]
            if not any(gappy):
                continue
            for table, classes in self.read([name for group in gappy for name in group], [shard]):
                for count, group in zip(counts[:, shard], gappy, strict=True):
                    if group:
                        count += np.bincount(classes[lacking(table, group)] + 1, None, len(count))
        return counts[:, :, 1:]


def combine(tallies: Sequence[Tally]) -> Tally:
    """The tally of the shards together."""
    total = Tally(
        read=sum(tally.read for tally in tallies),
        filtered=sum(tally.filtered for tally in tallies),
        invalid=sum(tally.invalid for tally in tallies),
        classes=sum((tally.classes for tally in tallies), Counter()),
    )
    matched = np.zeros(len(tallies[0].matched), dtype=np.uint8)
    for tally in tallies:
        total.gaps.update(tally.gaps)
        for column, ends in tally.extremes.items():
            total.widen(column, *ends)
        total.id_types = [dtype for dtype in total.id_types if dtype in tally.id_types]
        total.rounded_id = total.rounded_id or tally.rounded_id
        matched |= np.frombuffer(tally.matched, dtype=np.uint8)
    total.matched = matched.tobytes()
    return total
