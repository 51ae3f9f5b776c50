"""What a stage adds to the report: text, tables, figures, findings and summary fields."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mvpipe.errors import NotEstimableError
from mvpipe.report import Block, Note, Paragraph, Picture, Table
from mvpipe.stages import store

if TYPE_CHECKING:
    from mvpipe.figures import Plot

FILE = "chapter.pickle"
PRECISE = ".7g"  # for numbers that a reader may copy into a formula


@dataclass
class Chapter:
    """findings and cautions open the report; notes and summary go into summary.json."""

    name: str
    title: str
    blocks: list[Block] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)


class Page:
    """Writes a chapter, and each of its tables and figures as a file of its own."""

    def __init__(self, folder: Path, chapter: Chapter, formats: Sequence[str]) -> None:
        self.chapter, self.summary = chapter, chapter.summary
        self._folder, self._formats = folder, formats

    def say(self, text: str) -> None:
        self.chapter.blocks.append(Paragraph(text))

    def find(self, text: str) -> None:
        self.chapter.findings.append(text)

    def distrust(self, text: str) -> None:
        self.chapter.cautions.append(text)

    def note(self, text: str) -> None:
        if text not in self.chapter.notes:
            self.chapter.blocks.append(Note(text))
            self.chapter.notes.append(text)

    @contextmanager
    def unless_not_estimable(self, what: str) -> Iterator[None]:
        """Note why `what` cannot be had, and go on."""
        try:
            yield
        except NotEstimableError as error:
            self.note(f"{what}: not estimable. {error}")

    def table(
        self,
        name: str,
        caption: str,
        header: Sequence[str],
        rows: Iterable[Iterable[Any]],
        *,
        percent: Iterable[str] = (),
        plain: Iterable[str] = (),
        precise: Iterable[str] = (),
        p_values: Iterable[str] = ("p", "p of kurtosis"),
    ) -> None:
        formats = dict.fromkeys(p_values, "p")
        formats |= dict.fromkeys(percent, "percent") | dict.fromkeys(plain, "plain")
        formats |= dict.fromkeys(precise, PRECISE)
        self._add(Table(name, caption, list(header), _cells(rows), formats))

    def file(self, name: str, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
        """A table that is too long or too fine for the page, and goes to tables/ alone."""
        self._write(f"tables/{name}.csv", Table(name, "", header, _cells(rows)).csv().encode())

    def matrix(
        self,
        name: str,
        caption: str,
        header: Sequence[str],
        names: Iterable[Any],
        values: Any,
        *,
        precise: bool = False,
    ) -> None:
        """A table of numbers whose rows start with a name, or with a tuple of them."""
        keys = (key if isinstance(key, tuple) else (key,) for key in names)
        rows = [[*key, *row] for key, row in zip(keys, np.asarray(values).tolist(), strict=True)]
        self._add(
            Table(
                name, caption, list(header), rows, dict.fromkeys(header if precise else (), PRECISE)
            )
        )

    def figure(self, name: str, caption: str, plot: "Plot") -> None:
        from mvpipe.figures import render  # not every chapter needs matplotlib

        images = {
            kind: render(plot.figure, kind) for kind in dict.fromkeys(["png", *self._formats])
        }
        for kind, image in images.items():
            self._write(f"figures/{name}.{kind}", image)
        self.chapter.blocks.append(Picture(name, f"{caption} {plot.note}".strip(), images["png"]))

    def _add(self, table: Table) -> None:
        self._write(f"tables/{table.name}.csv", table.csv().encode())
        self.chapter.blocks.append(table)

    def _write(self, name: str, content: bytes) -> None:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _cells(rows: Iterable[Iterable[Any]]) -> list[list[Any]]:
    return [[cell.item() if isinstance(cell, np.generic) else cell for cell in row] for row in rows]


@contextmanager
def writing(folder: Path, name: str, title: str, formats: Sequence[str] = ()) -> Iterator[Page]:
    chapter = Chapter(name, title)
    yield Page(folder, chapter, formats)
    store.save(chapter, folder / FILE)
