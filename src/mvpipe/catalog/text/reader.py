"""Delimited text and whitespace tables."""

import codecs
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from mvpipe.catalog.formats.files import choose_table
from mvpipe.catalog.source import Chunk, Column, Source, Span
from mvpipe.catalog.text import fast, totals, vizier
from mvpipe.catalog.text.columns import Layout, infer_layout
from mvpipe.catalog.text.content import END, Content
from mvpipe.catalog.text.dialect import (
    UNDIVIDED,
    Dialect,
    is_comment,
    unix_lines,
)
from mvpipe.catalog.text.grid import Grid
from mvpipe.catalog.text.sniff import sniff
from mvpipe.config import Read
from mvpipe.errors import MvpipeError

SAMPLE_BYTES = 1 << 20
BLOCK_CELLS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class TextSource(Source):
    """Spans count bytes of the content; `body` is the one below the header."""

    content: Content
    body: Span
    grid: Grid
    layout: Layout
    row_bytes: float

    def with_id(self, name: str) -> Source:
        return replace(self, layout=self.layout.with_id(name))

    def empty_row(self) -> str | None:
        dialect, text, found = self.grid.dialect, pl.col("text"), None
        with self.content.reading():
            above = b"".join(self.content.blocks(Span(0, self.body.start), dialect))
            names_end = len(above.rstrip(b'\r\n "' + dialect.separator.encode()))
            start = names_end and dialect.record_end(above, names_end)
            line = 1 + _count_lines(above[:start])
            for block in self.content.blocks(Span(start, self.body.stop), dialect):
                if found or dialect.may_have_empty_row(block):
                    rows = dialect.records(block).filter(
                        text.str.contains(r"\S"), ~is_comment(text)
                    )
                    empty = rows.select(dialect.is_blank(text)).to_series()
                    if not found and empty.any():
                        first = empty.arg_true()[0]
                        found, empty = f"line {line + rows['line'][first]}", empty[first:]
                    if found and not empty.all():
                        return found
                line += _count_lines(block)
        return None

    def split(self, rows: int) -> list[Span]:
        with self.content.reading():
            return self.content.split(
                self.body, self.grid.dialect, max(1, round(rows * self.row_bytes))
            )

    def chunks(self, span: Span) -> Iterator[Chunk]:
        size = round(BLOCK_CELLS * self.row_bytes / self.grid.width)
        # With two blocks under way, one is cut and tidied while polars parses the other.
        with self.content.reading(), ThreadPoolExecutor(2) as pool:
            pending: deque[Future[Chunk]] = deque()
            for block in self.content.blocks(span, self.grid.dialect, size):
                pending.append(pool.submit(self._read, block))
                if len(pending) > 2:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _read(self, block: bytes) -> Chunk:
        frame = fast.read_clean(block, self.grid.dialect, self.layout)
        if frame is not None:
            return Chunk(frame)
        return self.layout.convert(*self.grid.cells(self.grid.rows(block)))

    def locate(self, span: Span, records: Sequence[int]) -> list[str]:
        dialect = self.grid.dialect
        wanted = pl.Series(records, dtype=pl.Int64).unique()
        lines: dict[int, int] = {}
        with self.content.reading():
            line = 1 + sum(map(_count_lines, self.content.blocks(Span(0, span.start), dialect)))
            first = 0
            for block in self.content.blocks(span, dialect):
                starts = self.grid.rows(block)["line"].cast(pl.Int64) + line
                here = wanted.filter(wanted.is_between(first, first + len(starts), closed="left"))
                lines.update(zip(here, starts.gather(here - first), strict=True))
                if len(lines) == len(wanted):
                    break
                first += len(starts)
                line += _count_lines(block)
        return [f"line {lines[record]}" for record in records]


def open_text(path: Path, read: Read, as_text: Collection[str] = ()) -> Source:
    """A text table, gzipped or not. The columns `as_text` are kept as they are typed."""
    content = Content(path, read.encoding)
    as_text = {name.casefold() for name in as_text}
    with content.reading():
        span, head = _head(content, Span(0, END))
        declared: dict[str, Column] = {}
        if is_vizier := vizier.is_vizier(head):
            span, declared = vizier.find_table(content, read.table)
            span, head = _head(content, span)
        else:
            choose_table(path, {1: ""}, read.table)
        dialect, header = sniff(path, head, read, as_text | {name.casefold() for name in declared})

        skipped = header.data[0].line if header.data else 0
        body = Span(span.start + _offset(head, skipped), span.stop)
        start = next(content.blocks(body, dialect, SAMPLE_BYTES))
        grid = Grid(dialect, max(1, header.width))
        rows = grid.rows(start)
        if not is_vizier:
            grid = grid.fitted(rows)
        if grid.remarks and b"#" in start:
            rows = grid.remarks.strip(rows)

        sample, notes = grid.cells(rows)[0], []
        if len(start) < SAMPLE_BYTES and totals.ends_with_totals(sample):
            start = start[: _offset(start, rows["line"][-1])]
            body, sample = Span(body.start, body.start + len(start)), sample[:-1]
            notes.append(totals.NOTE)

        def scan(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
            for block in content.blocks(Span(body.start + len(start), body.stop), dialect):
                cells = fast.peek(block, dialect, grid.width, positions)
                yield grid.cells(grid.rows(block))[0][:, positions] if cells is None else cells

        layout = infer_layout(path, read, header, sample, as_text, declared, scan)
    names_first = not dialect.spaced and grid.width > 1 and 0 not in header.numeric
    return TextSource(
        path=path,
        format="vizier" if is_vizier else "whitespace" if dialect.spaced else "delimited",
        columns=layout.columns,
        notes=(*layout.notes, *notes),
        content=content,
        body=body,
        grid=replace(grid, names_first=names_first and not is_vizier),
        layout=layout,
        row_bytes=len(start) / len(rows),
    )


def _head(content: Content, span: Span) -> tuple[Span, bytes]:
    """The span less any byte-order mark, and its first lines."""
    head = next(content.blocks(span, Dialect(UNDIVIDED), SAMPLE_BYTES), b"")
    text = head.decode().removeprefix("\ufeff")
    if not text.strip():
        raise MvpipeError(f"{content.path} is empty.")
    if 3 * text.count("\0") > len(text):
        raise UnicodeError
    mark = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    return Span(span.start + mark, span.stop), head[mark:]


def _offset(block: bytes, line: int) -> int:
    return sum(map(len, block.splitlines(keepends=True)[:line]))


def _count_lines(block: bytes) -> int:
    return unix_lines(block).count(b"\n")
