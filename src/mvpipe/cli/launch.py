"""Running the Snakefile, and telling the user what came of it."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from mvpipe.cli.progress import Progress
from mvpipe.config import Config
from mvpipe.errors import MvpipeError
from mvpipe.stages.folder import STATE
from mvpipe.stages.job import EVENTS
from mvpipe.stages.project import PACKAGE, check, results_of

# Where the Snakefile and the examples are: inside a wheel, or at the top of a checkout.
HOME = PACKAGE / "home" if (PACKAGE / "home").is_dir() else PACKAGE.parent.parent
PROFILES = HOME / "workflow" / "profiles"
USAGE_ERROR = 2


def launch(config: Config, cores: int | None, verbose: bool, arguments: Sequence[str]) -> None:
    check(config)
    published = (
        f for name in config.analyses for f in results_of(config, name).written(["publish"])
    )
    if not (arguments or all(file.exists() for file in published)):
        arguments = ["--forcerun", "publish"]  # Snakemake does not know the figures' names
    STATE.mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory(prefix="run-", dir=STATE, ignore_cleanup_errors=True) as scratch,
        NamedTemporaryFile() as output,  # on another disk, in case this one fills up
    ):
        file, log = Path(scratch, "config.yaml"), Path(output.name)
        file.write_text(config.as_yaml(), encoding="utf-8")
        command = _command(file, cores, arguments)
        with (
            Progress(config, Path(scratch), log, live=not verbose) as progress,
            _started(command, None if verbose else output.fileno(), scratch) as snakemake,
        ):
            while snakemake.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    snakemake.wait(0.1)
                progress.update()
        said = log.read_text(errors="replace")
    if snakemake.returncode:
        raise MvpipeError(_cause(said, progress.failure, snakemake.returncode))
    if arguments and not progress.started:  # such as --dry-run, whose output is the point
        print(said, end="")
    else:
        _headlines(config, progress.started)


def _command(config: Path, cores: int | None, arguments: Sequence[str]) -> list[str]:
    arguments = list(arguments)
    for place, word in enumerate(arguments[:-1]):
        shipped = PROFILES / Path(arguments[place + 1]).name
        if word == "--profile" and shipped.is_dir() and not _is_profile(arguments[place + 1]):
            arguments[place + 1] = str(shipped)
    # On a cluster, this machine's cores would cap the threads of every job.
    remote = cores is None and any(w.startswith(("--profile", "--executor")) for w in arguments)
    return [
        *(sys.executable, "-P", "-m", "snakemake", "--configfile", str(config)),
        *(() if remote else ("--cores", str(cores or "all"))),
        *("--workflow-profile", str(PROFILES / "default"), "--snakefile", str(HOME / "Snakefile")),
        *arguments,
    ]


def _is_profile(name: str) -> bool:
    from snakemake.cli import get_profile_dir

    return get_profile_dir(name) is not None


@contextmanager
def _started(command: list[str], output: int | None, events: str) -> Iterator[subprocess.Popen]:
    """Snakemake, which is stopped if this process is."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    environment = os.environ | {EVENTS: str(Path(events).absolute())}
    with subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process:
        try:
            yield process
        finally:
            process.terminate()
            signal.signal(signal.SIGTERM, previous)


def _cause(output: str, failure: str, status: int) -> str:
    """A full disk, which also keeps jobs from reporting; a job's failure; or Snakemake's words."""
    for full in map(os.strerror, (errno.ENOSPC, errno.EDQUOT)):
        if full in output:
            return f"{full}. Make room, and the same command will go on from here."
    lines = [line for line in output.splitlines() if not line.startswith(("Using ", "Waiting "))]
    words = "\n".join(lines[-1 if status == USAGE_ERROR else -20 :]).strip()
    return failure or words.replace("__main__.py", "snakemake") or f"Snakemake failed ({status})."


def _headlines(config: Config, ran: bool) -> None:
    if not ran:
        print("Nothing to do: the results are up to date.")
    width = min(shutil.get_terminal_size().columns, 100)
    for name in config.analyses:
        folder = results_of(config, name)
        with suppress(FileNotFoundError):  # Snakemake may have been asked for less than a report
            summary = json.loads((folder.path / "summary.json").read_bytes())
            print(f"\n{name}")
            for mark, key in (("-", "findings"), ("!", "cautions")):
                for text in summary[key]:
                    indents = {"initial_indent": f"  {mark} ", "subsequent_indent": "    "}
                    print(textwrap.fill(text, width, **indents))  # type: ignore[arg-type]
            print(f"  Report: {folder.path / 'report.html'}")
    if len(config.analyses) > 1 and folder.index.exists():
        print(f"\nAll reports: {folder.index}")
