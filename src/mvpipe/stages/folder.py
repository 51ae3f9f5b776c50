"""The results folder of one analysis: which of its files are mvpipe's, and who may write now."""

import fcntl
import os
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote

from mvpipe.errors import MvpipeError

FILES = ("report.html", "summary.json", "lda.json", "qda.json", "halo.csv", "invalid.csv")
SHARDED = ("catalog", "scores", "pca")
RESERVED = (*FILES, *SHARDED, "figures", "tables", "logs", "work")
STATE = Path(".snakemake", "mvpipe")
INDEX_MARK = "<!-- mvpipe index"


@dataclass(frozen=True)
class Folder:
    """Each file is entered in a ledger before it is written, and only those are ever removed.

    The ledger has one small file for each entry, which names the rule that wrote it, so that jobs
    on several machines can add to it at once.
    """

    path: Path

    @classmethod
    def behind(cls, spelling: Path) -> Self:
        """The folder that a rule means, which it may reach through a link under STATE."""
        return cls(spelling.readlink() if spelling.is_relative_to(STATE) else spelling)

    @property
    def state(self) -> Path:
        return self.path / ".mvpipe"

    @property
    def _ledger(self) -> Path:
        return self.state / "written"

    @property
    def index(self) -> Path:
        return self.path.parent / "index.html"

    @property
    def index_mark(self) -> str:
        """The line by which an index page says that it quotes this analysis."""
        return f"{INDEX_MARK} of {quote(self.path.name)} -->"

    def owns(self, file: Path) -> bool:
        return self._entry(file).exists()

    def record(self, file: Path, rule: str) -> None:
        self._ledger.mkdir(parents=True, exist_ok=True)
        self._entry(file).write_text(rule)
        file.parent.mkdir(parents=True, exist_ok=True)

    def place(self, draft: Path, file: Path, rule: str) -> None:
        """Give a finished draft its name in one step, so that no kill leaves half a file."""
        self.record(file, rule)
        if draft.is_dir():
            _remove(file)
        draft.replace(file)

    def written(self, rules: Collection[str] | None = None) -> Iterator[Path]:
        """What these rules wrote, or what any did."""
        for entry in list(self._ledger.glob("*")):
            with suppress(FileNotFoundError):  # another job has just discarded it
                if rules is None or entry.read_text() in rules:
                    yield self.path / unquote(entry.name)

    def discard(self, rules: Collection[str] | None = None, keep: Collection[Path] = ()) -> None:
        for file in self.written(rules):
            if file not in keep:
                with suppress(FileNotFoundError):  # another job got there first
                    _remove(file)
                    self._entry(file).unlink()

    def withdraw(self) -> None:
        """Take down all that presents the analysis as finished, since it is about to change."""
        with suppress(FileNotFoundError):
            if self.index.is_file() and self.index_mark.encode() in self.index.read_bytes():
                self.index.unlink()
        if self.owns(report := self.path / "report.html"):
            report.unlink(missing_ok=True)
        self.discard(["publish"])

    def check_free(self, files: Iterable[Path]) -> None:
        for file in files:
            if os.path.lexists(file) and not self.owns(file):
                raise MvpipeError(
                    f"{file} was not written by mvpipe, and a result needs its name. "
                    "Move it, or choose another folder with --out."
                )

    def check_apart(self, inputs: Iterable[Path]) -> None:
        for file in inputs:
            for place in (file.resolve(), file.parent.resolve() / file.name):
                if any(place.is_relative_to(self.path.resolve() / name) for name in RESERVED):
                    raise MvpipeError(
                        f"{file} is an input, but this run replaces what is in {self.path}. "
                        "Copy it elsewhere, or choose another folder with --out."
                    )

    def claim(self) -> None:
        """Wait for other runs and their jobs, then hold the folder until this process ends.

        The system frees the locks of a dead process, so nothing ever needs unlocking by hand.
        """
        if not self.state.exists():
            self.check_free(self.path / name for name in RESERVED)
        self.state.mkdir(parents=True, exist_ok=True)
        self._lock("run", fcntl.LOCK_EX)
        os.close(self._lock("jobs", fcntl.LOCK_EX))  # jobs can outlive a run that was killed
        _remove(self.state / "drafts")
        parts = (file for name in SHARDED for file in (self.path / name).glob("part-*.parquet"))
        self.check_free([*(self.path / name for name in FILES), *parts])

    @contextmanager
    def job(self, name: str) -> Iterator[Path]:
        """Hold the folder for one job, and give it a place for its drafts."""
        drafts = self.state / "drafts" / f"{name}-{os.getpid()}"
        drafts.mkdir(parents=True, exist_ok=True)
        lock = self._lock("jobs", fcntl.LOCK_SH)
        try:
            yield drafts
        finally:
            _remove(drafts)
            os.close(lock)

    def _entry(self, file: Path) -> Path:
        return self._ledger / quote(str(file.relative_to(self.path)), safe="")

    def _lock(self, name: str, mode: int) -> int:
        lock = os.open(self.state / f"{name}.lock", os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(lock, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another run in {self.path} to end.", file=sys.stderr, flush=True)
            fcntl.flock(lock, mode)
        return lock


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
