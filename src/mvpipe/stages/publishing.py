"""The last step: put the figures, tables and report of a finished analysis where users look."""

import json
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from mvpipe.config import Config
from mvpipe.errors import MvpipeError
from mvpipe.report import render_index
from mvpipe.stages.folder import Folder
from mvpipe.stages.job import Job


def publish(
    *,
    job: Job,
    chapters: list[Path],
    page: Path,
    numbers: Path,
    config: dict[str, Any],
    idle: list[str],
    summary: Path,
    report: Path,
) -> None:
    """`idle` are the rules that these settings turn off, whose earlier outputs must go."""
    folder = job.folder
    folder.discard(idle)
    files = {
        folder.path / kind / file.name: file
        for chapter in chapters
        for kind in ("figures", "tables")
        for file in sorted((chapter / kind).glob("*"))
    }
    folder.check_free(files)
    for place, file in files.items():
        folder.place(shutil.copyfile(file, job.drafts / file.name), place, job.rule)
    _save(Config.parse(config), job)
    shutil.copyfile(numbers, summary)
    shutil.copyfile(page, report)


def index(reports: list[str], spelling: str) -> None:
    """A page beside the reports' folders that quotes and links to them."""
    folders, entries = [Folder.behind(Path(report).parent) for report in reports], []
    for folder in folders:
        summary = json.loads((folder.path / "summary.json").read_bytes())
        entries.append((folder.path.name, f"{folder.path.name}/report.html", summary["findings"]))
    marks = "".join(f"{folder.index_mark}\n" for folder in folders)
    with folders[0].job("index") as drafts:
        (drafts / "index.html").write_text(render_index(entries) + marks, encoding="utf-8")
        (drafts / "index.html").replace(folders[0].index)
    if not Path(spelling).exists():  # the rules reach this folder through links
        Path(spelling).symlink_to(folders[0].index)


def _save(config: Config, job: Job) -> None:
    """Keep the config with its results, unless that file says the same already or is a user's.

    A hidden copy shows whether the last one was edited, in which case it is set aside.
    """
    file = job.folder.path / "config.yaml"
    with suppress(MvpipeError):
        if Config.load(file) == config:
            return
    if file.exists() and not job.folder.owns(file):
        return
    written = job.folder.state / file.name
    if file.exists() and not (written.exists() and written.read_bytes() == file.read_bytes()):
        names = (file.with_name(f"config-edited-{number}.yaml") for number in count(1))
        file.rename(next(name for name in names if not name.exists()))
    for place in (written, file):
        (job.drafts / file.name).write_text(config.as_yaml(), encoding="utf-8")
        job.folder.place(job.drafts / file.name, place, "config")
