"""A line for each finished stage and, in a terminal, a bar for each pass that is under way."""

import json
import sys
from collections import defaultdict
from itertools import filterfalse
from pathlib import Path
from typing import Self

from rich import progress
from rich.console import Console

from mvpipe.config import Config
from mvpipe.stages.job import Event
from mvpipe.stages.project import Outline, results_of

KILLED = "was killed, perhaps for lack of memory. Use fewer --cores or a smaller shard_rows."


class Progress:
    """Follows the events that jobs leave in a folder.

    A stage ends with the rule of its name; the rules before that are named <stage>_<step>.
    """

    def __init__(self, config: Config, events: Path, log: Path, live: bool) -> None:
        self._config, self._events, self._log = config, events, log.open(errors="replace")
        self._latest: dict[tuple[str, str], dict[int | None, Event]] = defaultdict(dict)
        self._tasks: dict[tuple[str, str], progress.TaskID] = {}
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[rows]}"),
            console=Console(soft_wrap=True),
            transient=True,
            disable=not (live and sys.stdout.isatty()),
        )
        self.started = False

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bars.live.stop()
        self._log.close()

    @property
    def failure(self) -> str:
        """The first error of each analysis, as later ones tend to repeat it."""
        first: dict[str, str] = {}
        events = (event for jobs in self._latest.values() for event in jobs.values())
        for event in sorted(filterfalse(_succeeded, events), key=lambda event: not event.error):
            first.setdefault(event.analysis, event.error or f"{event.rule} {KILLED}")
        named = len(self._config.analyses) > 1
        return "\n".join(f"{name}: {text}" if named else text for name, text in first.items())

    def update(self) -> None:
        for line in self._log:
            if line.startswith("Waiting for another run"):
                print(line, end="", flush=True)
        for file in sorted(self._events.glob("*.json")):
            self._note(Event(**json.loads(file.read_bytes())))
            file.unlink()

    def _note(self, event: Event) -> None:
        self.started = True
        key = name, rule = event.analysis, event.rule
        title = f"{name:<{max(map(len, self._config.analyses))}}  {rule:<9}"
        jobs = 1 if event.shard is None else Outline.of(results_of(self._config, name).path).shards
        if key not in self._tasks:
            self._tasks[key] = self._bars.add_task(title, total=jobs, rows="")
        self._latest[key][event.shard] = event
        events = self._latest[key].values()
        done, rows = sum(map(_succeeded, events)), sum(e.rows for e in events)
        self._bars.update(
            self._tasks[key],
            completed=done + sum(e.share for e in events),
            rows=f"{rows:,} rows" if rows else "",
            visible=done < jobs,
        )
        if done == jobs and "_" not in rule and rule != "publish":
            steps = (s for (n, r), s in self._latest.items() if (n, r.partition("_")[0]) == key)
            seconds = sum(e.seconds or 0 for step in steps for e in step.values())
            print(f"{title} {seconds:6.1f} s", flush=True)


def _succeeded(event: Event) -> bool:
    return event.seconds is not None and not event.error
