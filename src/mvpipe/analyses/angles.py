"""Features that wrap, cut and unwrapped as the workflow does it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from mvpipe.catalog.angles import BINS, choose_cut
from mvpipe.catalog.features import Angle, Features
from mvpipe.errors import MvpipeError, suggest
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.rows import Rows


def cut_angles(data: Dataset, periods: Mapping[Any, float], target: int) -> Callable[[Rows], Rows]:
    """A map that brings each angle into one turn, whose ends lie away from the target."""
    angles = {}
    for key, period in periods.items():
        name = dict(enumerate(data.features)).get(key, str(key))
        if name not in data.features:
            raise MvpipeError(
                f"angles: there is no feature {key!r}. {suggest(name, data.features)}"
            )
        if not 0 < period < np.inf:
            raise MvpipeError(f"angles: the period of {name} must be a positive number.")
        bins = np.floor(data.rows.x[:, data.features.index(name)] * (BINS / period))
        own, every = (
            np.unique(bins[rows].astype(np.intp), return_counts=True)
            for rows in (data.rows.label == target, ~np.isnan(bins))
        )
        if len(own[0]):
            angles[name] = Angle(period, choose_cut(own, every) * period / BINS)
    return partial(_unwrap, Features(data.features, angles=angles))


def _unwrap(features: Features, rows: Rows) -> Rows:
    if not features.angles:
        return rows
    return replace(rows, x=features.values(pl.from_numpy(rows.x, features.names, orient="row")))
