"""What the Snakefile knows before any job runs: the analyses, their files and their settings."""

import hashlib
import json
import math
import os
import secrets
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from mvpipe.catalog.formats import expand, side_files
from mvpipe.config import Analysis, Config, Read, refitted_steps
from mvpipe.errors import MvpipeError, explain
from mvpipe.stages.folder import INDEX_MARK, STATE, Folder

PACKAGE = Path(__file__).parent.parent
EXAMPLES = Path("config", "config.yaml")
OUTLINE = Path("work", "outline.json")
KEEPER = Path(".mvpipe", "keeper")
INGEST_KEYS = (
    *("catalog", "read", "id", "label", "members", "others", "features", "derive", "where"),
    *("units", "ranges", "on_invalid", "weight", "uncertainties", "correlations", "shard_rows"),
)
LIBRARIES = ("astropy", "matplotlib", "numpy", "polars", "scikit-learn", "scipy", "uproot")


@dataclass(frozen=True)
class Project:
    """root: the folder of results, as rules spell it.
    names: the name of each analysis, by its wildcard.
    """

    config: Config
    root: Path
    names: dict[str, str]

    @classmethod
    def open(cls, workflow: Any, values: Mapping[str, Any]) -> Self:
        """Check the config and claim its folders, or exit with a message."""
        try:
            module = not workflow.modifier.is_main_snakefile()
            if module or not workflow.overwrite_configfiles:
                config = _config([] if "analyses" in values else [EXAMPLES], values)
            else:
                config = _config(workflow.overwrite_configfiles, workflow.config_settings.config)
            if workflow.is_main_process:
                # In a module, the rules of the other workflow may be what makes the inputs.
                check(config, missing_ok=module)
            project = cls(config, *_spelling(config))
            if workflow.is_main_process and not workflow.output_settings.dryrun:
                for wildcard in sorted(project.names, key=project.names.__getitem__):
                    _claim(project.root / wildcard)
            return project
        except (MvpipeError, OSError) as error:
            sys.exit(explain(error))

    def __getitem__(self, wildcard: str) -> Analysis:
        return self.config.analyses[self.names[wildcard]]

    def inputs(self, wildcard: str) -> list[str]:
        """Less those that Snakemake would take for patterns; `stamp` watches them all."""
        files = input_files(self[wildcard], missing_ok=True)
        files += (self.root / wildcard).glob(str(KEEPER))
        return [file for file in map(str, files) if not _has_braces(file)]

    def stamp(self, wildcard: str) -> str:
        """Changes with the code and the inputs, even if a file is replaced by an older one."""
        files = [file for file in input_files(self[wildcard], missing_ok=True) if file.exists()]
        stats = [(str(f), (s := f.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for f in files]
        return _digest(repr([_code(), stats]).encode())

    def alone(self, wildcard: str) -> dict[str, Any]:
        """The config of just this analysis, which is saved with its results."""
        analysis = self[wildcard].model_dump(exclude_defaults=True)
        return {"analyses": {self.names[wildcard]: analysis}, "out": self.config.out}

    def command(self, wildcard: str) -> str:
        saved = results_of(self.config, self.names[wildcard]).path / "config.yaml"
        return shlex.join(["mvpipe", "run", "--config", str(saved)])

    def idle(self, wildcard: str) -> list[str]:
        """The rules that the settings turn off."""
        a = self[wildcard]
        closed_form = not refitted_steps(a)
        wanted = {
            ("ingest_quarantine",): a.on_invalid == "quarantine",
            ("fit_fence", "fit_trim"): a.robust,
            ("bootstrap_resample", "bootstrap_refit", "bootstrap"): (
                a.bootstrap.replicates and closed_form
            ),
            ("compare",): a.compare,
        }
        return [rule for rules, on in wanted.items() if not on for rule in rules]


@dataclass(frozen=True)
class Outline:
    """The size of a catalog, from which its jobs get their resources."""

    shards: int = 1
    megabytes: float = 0

    @classmethod
    def of(cls, folder: Path) -> Self:
        """That of a small catalog until the plan is made."""
        file = folder / OUTLINE
        return cls(**json.loads(file.read_bytes())) if file.exists() else cls()

    @property
    def threads(self) -> int:
        """Small jobs are mostly imports, so they do better side by side."""
        return 1 if self.megabytes / self.shards < 8 else 8

    @property
    def memory(self) -> int:
        """In MB. Rows are streamed, so it stops growing with the catalog."""
        return 1000 + math.ceil(min(5 * self.megabytes, 1000))

    @property
    def minutes(self) -> int:
        """Enough to read all the raw files once at 20 MB/s, as ingest does for the checksums."""
        return 10 + math.ceil(self.megabytes / 1200)


def results_of(config: Config, name: str) -> Folder:
    return Folder(Path(config.out).expanduser() / name)


def check(config: Config, missing_ok: bool = False) -> None:
    """Refuse a run whose inputs are absent, or in the way of its results."""
    for name, analysis in config.analyses.items():
        results_of(config, name).check_apart(input_files(analysis, missing_ok))
    index = results_of(config, name).index
    if (
        len(config.analyses) > 1
        and index.exists()
        and INDEX_MARK.encode() not in index.read_bytes()
    ):
        Folder(index.parent).check_free([index])


def input_files(analysis: Analysis, missing_ok: bool = False) -> list[Path]:
    catalog, files = analysis.catalog, []
    groups = catalog.values() if isinstance(catalog, dict) else [catalog]
    patterns = [(pattern, analysis.read) for group in groups for pattern in group]
    for pattern, read in [*patterns, *((listed, Read()) for listed in analysis.members.values())]:
        try:
            found = expand([pattern], read)
        except MvpipeError as error:
            if not missing_ok:
                source = f"\nSource of the data: {analysis.source}" if analysis.source else ""
                raise MvpipeError(f"{error}{source}") from None
            files.append(Path(pattern))
        else:
            files += [file for path, own in found for file in (path, *side_files(path, own))]
    return list(dict.fromkeys(files))


def _history() -> str:
    """A random name that lasts as long as Snakemake's records in this working directory."""
    STATE.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (STATE / "history").symlink_to(secrets.token_hex(4))  # made and filled in one step
    return str((STATE / "history").readlink())


def _config(files: Sequence[Path], overrides: Mapping[str, Any]) -> Config:
    """Snakemake's own reading of a file drops repeated keys and takes the class `no` for False."""
    values: dict[str, Any] = {}
    for file in files:
        values |= Config.load(Path(file)).model_dump(exclude_unset=True)
    return Config.parse(values | dict(overrides), "Config")


def _spelling(config: Config) -> tuple[Path, dict[str, str]]:
    """Snakemake cannot escape a brace, so folders that have one are reached through links."""
    out = Path(config.out).expanduser()
    if not _has_braces(str(out) + "".join(config.analyses)):
        return out, {name: name for name in config.analyses}
    root = STATE / _digest(os.fsencode(out.absolute()))
    names = {quote(name): name for name in config.analyses}
    root.mkdir(parents=True, exist_ok=True)
    for link, name in names.items():
        with suppress(FileExistsError):
            (root / link).symlink_to(out.absolute() / name)
    return root, names


@cache
def _claim(spelling: Path) -> None:
    """Take a folder, and have its plan made anew if other records of Snakemake's describe it.

    Only those say which settings made a file, and they are kept apart for each working directory
    and spelling of a path. The keeper file names them, and is an input of the plan.
    """
    Folder.behind(spelling).claim()
    keeper, records = spelling / KEEPER, _digest(os.fsencode(spelling / _history()))
    if not keeper.exists() or not keeper.read_text().startswith(records):
        keeper.write_text(f"{records} {secrets.token_hex()}")  # never the content that they recall


@cache
def _code() -> str:
    sources = (file for file in PACKAGE.rglob("*") if file.suffix in (".py", ".html", ".css"))
    libraries = " ".join(map(version, LIBRARIES)).encode()
    return _digest(b"".join([libraries, *(file.read_bytes() for file in sorted(sources))]))


def _has_braces(text: str) -> bool:
    return "{" in text or "}" in text


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
