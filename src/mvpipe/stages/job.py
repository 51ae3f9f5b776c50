"""What every rule's script does: call one stage function with the job's files and settings."""

import gc
import inspect
import json
import os
import pkgutil
import resource
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from mvpipe.errors import MvpipeError, explain
from mvpipe.stages.folder import Folder

EVENTS = "MVPIPE_EVENTS"  # names a folder where jobs tell the command line how they are doing


@dataclass(frozen=True)
class Job:
    """A running job. A stage function that has a parameter `job` is given it."""

    folder: Folder
    rule: str
    log: Path
    drafts: Path


@dataclass(frozen=True)
class Event:
    """A job has got through a `share` of its work, or after `seconds` has ended or failed.

    Ingest cannot know how many rows are to come, so it tells of the `rows` that it has read.
    """

    analysis: str
    rule: str
    shard: int | None
    seconds: float | None = None
    error: str | None = None
    share: float = 0
    rows: int = 0

    def send(self) -> None:
        if folder := os.environ.get(EVENTS):
            with suppress(OSError):  # a job that outlives the command has nobody to tell
                draft = Path(folder, f"{time.time_ns()}-{os.getpid()}")
                draft.write_text(json.dumps(vars(self)))
                draft.rename(draft.with_suffix(".json"))


@dataclass
class Meter:
    """Passes the progress of this process's job on, a few times a second."""

    event: Event | None = None
    share: float = 0
    rows: int = 0
    due: float = 0

    def advance(self, share: float = 0, rows: int = 0) -> None:
        self.share, self.rows = self.share + share, self.rows + rows
        if self.event and (now := time.monotonic()) >= self.due:
            self.due = now + 0.25
            replace(self.event, share=self.share, rows=self.rows).send()


METER = Meter()


def run(stage: str, snakemake: Any) -> NoReturn:
    """Call `stage`, such as "fitting.count", with the rule's named inputs, outputs and settings.

    The stage goes by name since Polars fixes its number of threads when it is imported.
    """
    os.environ["POLARS_MAX_THREADS"] = str(snakemake.threads)  # Snakemake sets those of BLAS
    log = Path(snakemake.log[0])  # <folder>/logs/<rule>[-<shard>].log
    folder, rule = Folder.behind(log.parent.parent), log.stem.partition("-")[0]
    log = folder.path / "logs" / log.name
    shard = int(number) if (number := snakemake.wildcards.get("shard")) else None
    terminal, start, message = os.dup(2), time.perf_counter(), None
    name = folder.path.name
    METER.event = Event(name, rule, shard)
    METER.advance()
    try:
        with folder.job(log.stem) as drafts:
            folder.withdraw()
            folder.record(log, rule)
            with log.open("w") as file:
                os.dup2(file.fileno(), 1)
                os.dup2(file.fileno(), 2)
            _call(stage, snakemake, Job(folder, rule, log, drafts), shard)
    except (MvpipeError, OSError, MemoryError) as error:
        message = explain(error, folder.path)
    except Exception as error:
        traceback.print_exc()
        message = (
            f"{rule} failed with {type(error).__name__}: {error}\n"
            f"This may be a fault in mvpipe; {log} has the details."
        )
    seconds = time.perf_counter() - start
    Event(name, rule, shard, seconds, message, rows=METER.rows).send()
    with suppress(OSError):  # the disk may be full
        if message:
            os.write(terminal, f"{name}: {message}\n".encode(errors="replace"))
        print(
            message or f"{stage} took {seconds:.2f} s and {_peak_megabytes():.0f} MB.", flush=True
        )
    os._exit(1 if message else 0)  # tearing the libraries down takes longer than many jobs


def _peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 * (1 if sys.platform == "darwin" else 1024)


def _call(stage: str, snakemake: Any, job: Job, shard: int | None) -> None:
    module, name = stage.split(".")
    gc.disable()  # imports make no garbage, but the search for it is a good part of their time
    function = pkgutil.resolve_name(f"mvpipe.stages.{module}:{name}")
    gc.freeze()
    gc.enable()

    root = Path(snakemake.log[0]).parent.parent
    outputs = {
        name: job.folder.path / Path(file).relative_to(root)
        for name, file in snakemake.output.items()
    }
    drafts = {name: job.drafts / name / file.name for name, file in outputs.items()}
    for draft in drafts.values():
        draft.parent.mkdir()
    inputs = {
        name: Path(files) if isinstance(files, str) else list(map(Path, files))
        for name, files in snakemake.input.items()
        if files
    }
    offered = {"shard": shard, "job": job}
    wanted = {
        name: offered[name] for name in offered.keys() & inspect.signature(function).parameters
    }
    function(**inputs, **snakemake.params.get("settings", {}), **drafts, **wanted)
    for name, file in outputs.items():
        job.folder.place(drafts[name], file, job.rule)
