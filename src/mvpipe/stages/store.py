"""How jobs hand results to each other. These files are private to one version of mvpipe."""

import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mvpipe.stats.passes import merge


def save(value: object, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def load(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def gather(paths: Iterable[Path]) -> Any:
    """The sum of the shards' summaries, loaded one at a time; None if there are none."""
    return merge(map(load, paths))
