"""A text file as blocks of whole records. Offsets count bytes of its unpacked content as UTF-8."""

import codecs
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mvpipe.catalog.formats.files import blame, decoding, is_packed, open_stream
from mvpipe.catalog.source import Span
from mvpipe.catalog.text.dialect import LONGEST_RECORD, Dialect
from mvpipe.errors import MvpipeError

BLOCK_BYTES = 8 << 20
END = sys.maxsize


@dataclass(frozen=True)
class Content:
    path: Path
    encoding: str

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a failure to read or decode into a message."""
        with blame(self.path, "text"), decoding(self.path, self.encoding):
            yield

    def blocks(self, span: Span, dialect: Dialect, size: int = END) -> Iterator[bytes]:
        """The bytes of a span, cut between records about every `size`."""
        size = min(size, BLOCK_BYTES)
        held = b""
        for piece in self._pieces(span, size + LONGEST_RECORD):
            held += piece
            self._check_lines(held)
            # The margin lets a quoted cell that starts before the cut be seen to its end.
            if len(held) >= size + LONGEST_RECORD:
                cut = dialect.record_end(held, len(held) - LONGEST_RECORD - 2)
                block, held = held[:cut], held[cut:]
                yield block
        if held:
            yield held

    def split(self, span: Span, dialect: Dialect, size: int) -> list[Span]:
        """Spans of about `size` bytes, or just one where a job could not seek to its own."""
        if is_packed(self.path) or not self._is_utf8():
            return [span]
        start, stop = span.start, min(span.stop, self.path.stat().st_size)
        spans = []
        while start + 1.1 * size < stop:  # a sliver at the end is not worth a job
            cut = self._record_end(Span(start, stop), dialect, start + size - 1)
            if cut >= stop:
                break
            spans.append(Span(start, cut))
            start = cut
        return [*spans, Span(start, stop)]

    def _record_end(self, span: Span, dialect: Dialect, near: int) -> int:
        start = max(span.start, near - LONGEST_RECORD)
        around = Span(start, min(span.stop, near + LONGEST_RECORD + 2))
        window = b"".join(self._pieces(around, BLOCK_BYTES))
        self._check_lines(window)
        if not dialect.may_wrap(window):
            return start + dialect.record_end(window, near - start)
        # Only reading from a known boundary tells an opening quote from a closing one.
        start = span.start
        for block in self.blocks(span, dialect):
            if start + len(block) > near:
                return start + dialect.record_end(block, near - start)
            start += len(block)
        return span.stop

    def _is_utf8(self) -> bool:
        try:
            return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")
        except LookupError:
            raise MvpipeError(
                f'read.encoding "{self.encoding}" is unknown. Try utf-8, cp1252 or utf-16.'
            ) from None

    def _pieces(self, span: Span, size: int) -> Iterator[bytes]:
        with open_stream(self.path) as stream:
            if self._is_utf8():
                stream.seek(span.start)
                while piece := stream.read(min(size, span.stop - stream.tell())):
                    yield piece
                return
            offset = 0
            for text in codecs.iterdecode(iter(lambda: stream.read(size), b""), self.encoding):
                piece = text.encode()
                yield piece[max(0, span.start - offset) : max(0, span.stop - offset)]
                offset += len(piece)

    def _check_lines(self, data: bytes) -> None:
        start = 0
        while (stop := start + LONGEST_RECORD + 1) <= len(data):
            start = 1 + (max(data.rfind(b"\n", start, stop), 0) or data.rfind(b"\r", start, stop))
            if not start:
                raise MvpipeError(
                    f"{self.path} has a line of more than {LONGEST_RECORD:,} bytes, the limit for "
                    "a text table. If it has another format, set read.format."
                )
