"""ROOT trees and RNTuples, through uproot."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import uproot

from mvpipe.catalog.formats.cells import ARRAY, Field, from_numpy, numpy_dtype
from mvpipe.catalog.formats.files import choose_table, open_seekable
from mvpipe.catalog.formats.typed import Stored, chunk_rows, pieces
from mvpipe.catalog.source import Span
from mvpipe.config import Read

TABLE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")


class Leaf(NamedTuple):
    """A column: a branch, or one `member` of a branch that is a list of leaves ("x/F:y/F")."""

    field: Field
    branch: Any
    member: str | None = None


def describe(path: Path, read: Read) -> Stored:
    with _open(path) as folder:
        # Without cycles, the backups that ROOT keeps of a tree do not count as further trees.
        classes = folder.classnames(cycle=False)
        names = dict(enumerate((name for name in classes if classes[name] in TABLE_CLASSES), 1))
        name = names[choose_table(path, names, read.table)]
        fields = [leaf.field for leaf in _leaves(folder[name])]
        return Stored(fields, partial(_frames, path, name), folder[name].num_entries)


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    with open_seekable(path) as file, uproot.open(file, array_cache=None) as folder:
        if file.seek(0, 2) < folder.file.fEND:
            raise EOFError("it is shorter than its header says")
        yield folder


def _leaves(tree: Any) -> Iterator[Leaf]:
    if not isinstance(tree, uproot.TTree):
        for stored in tree.fields:
            kind = _only(tree, stored, entry_stop=0).type.content
            dtype = numpy_dtype(np.dtype(getattr(kind, "primitive", object)))
            field = Field(stored.name, pl.String() if str(kind) == "string" else dtype)
            yield Leaf(field, stored)
        return
    for branch in tree.itervalues(recursive=True):
        coding = branch.interpretation
        if isinstance(coding, uproot.AsStrings):
            yield Leaf(Field(branch.name, pl.String()), branch)
        elif isinstance(coding, uproot.interpretation.numerical.Numerical):
            dtype = coding.to_dtype
            for member in dtype.names or ():
                yield Leaf(
                    Field(f"{branch.name}.{member}", numpy_dtype(dtype[member])), branch, member
                )
            if not dtype.names:
                # A title is a description, unless it only repeats the name and type: "pt/F".
                title = "" if branch.title.split("/")[0] in branch.name else branch.title
                yield Leaf(Field(branch.name, numpy_dtype(dtype), description=title), branch)
        elif not branch.branches:
            yield Leaf(Field(branch.name, ARRAY), branch)


def _only(tree: Any, branch: Any, **options: Any) -> Any:
    """`branch.array`, which in an RNTuple would take a name such as Sepal.Length for a path."""
    if isinstance(tree, uproot.TTree) or "." not in branch.name:
        return branch.array(**options)
    found = tree.arrays(filter_field=lambda field: field.field_id == branch.field_id, **options)
    return found[branch.name]


def _frames(path: Path, name: str, wanted: Sequence[int], span: Span) -> Iterator[pl.DataFrame]:
    with _open(path) as folder:
        tree = folder[name]
        leaves = list(_leaves(tree))
        rows = chunk_rows(len(wanted))
        for columns in zip(*(_values(tree, leaves[n], span, rows) for n in wanted), strict=True):
            yield pl.DataFrame(dict(zip(map(str, wanted), columns, strict=True)))


def _values(tree: Any, leaf: Leaf, span: Span, rows: int) -> Iterator[pl.Series]:
    """A column in pieces, reading on to the end of a basket so that none is unpacked twice."""
    if isinstance(tree, uproot.TTree):
        edges = leaf.branch.entry_offsets
    else:
        edges = [*(cluster.num_first_entry for cluster in tree.cluster_summaries), tree.num_entries]
    held, stop = pl.Series(dtype=leaf.field.dtype), span.start
    for piece in pieces(span, rows):
        if stop < piece.stop:
            start, stop = stop, min(edges[bisect_left(edges, piece.stop)], span.stop)
            values = _only(tree, leaf.branch, entry_start=start, entry_stop=stop, library="np")
            values = values[leaf.member] if leaf.member else values
            is_text = leaf.field.dtype == pl.String
            held = held.append(pl.Series(values.tolist()) if is_text else from_numpy(values))
        count = piece.stop - piece.start
        yield held[:count]
        held = held[count:]
