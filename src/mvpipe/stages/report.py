"""The last stage: the chapters bound into report.html, and their numbers into summary.json."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mvpipe.report import Section, render_report
from mvpipe.stages import accounts, provenance, store
from mvpipe.stages.chapter import FILE, Chapter, Page

FORMAT = 1


def write(
    *,
    manifest: Path,
    study: Path,
    chapters: Sequence[Path],
    name: str,
    settings: dict[str, Any],
    command: str,
    report: Path,
    summary: Path,
    chapter: Path,
) -> None:
    catalog, made = store.load(manifest), store.load(study)
    first, methods, last = (
        Page(chapter, Chapter(title.lower(), title), ())
        for title in ("Catalog", "Methods", "Provenance")
    )
    aimed = settings["target"] is not None or bool(settings["members"])
    accounts.account(first, catalog, made, robust=settings["robust"], aimed=aimed)
    book: list[Chapter] = [first.chapter, *(store.load(folder / FILE) for folder in chapters)]

    fields: dict[str, Any] = {"format": FORMAT}
    for part in book:
        for key, value in part.summary.items():
            fields[key] = fields[key] | value if isinstance(fields.get(key), dict) else value
    # What the run says of the models comes before what it says of the data.
    ranked = sorted(book, key=lambda part: part.name != "errors")
    for key in ("findings", "cautions", "notes"):
        fields[key] = list(dict.fromkeys(text for part in ranked for text in getattr(part, key)))

    provenance.methods(methods, catalog, made, settings, fields)
    provenance.provenance(last, catalog, name, _plain(settings), command)
    book += [methods.chapter, last.chapter]
    sections = [Section(part.name, part.title, part.blocks) for part in book if part.blocks]
    summary.write_text(json.dumps(_plain(fields), indent=1, ensure_ascii=False) + "\n", "utf-8")
    report.write_text(
        render_report(name, fields["findings"], fields["cautions"], sections), "utf-8"
    )


def _plain(value: Any) -> Any:
    """Lists, mappings and numbers as JSON has them, with null for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
