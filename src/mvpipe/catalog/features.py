"""How the columns of a table become the arrays that are fitted and scored."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from mvpipe.stats.rows import Floats

MAX_FEATURES = 1000


@dataclass(frozen=True)
class Angle:
    """A feature that wraps: its values are moved by whole periods into [cut, cut + period)."""

    period: float
    cut: float


@dataclass(frozen=True)
class Features:
    """The features of an analysis. A saved model carries this, so a raw file is enough to score.

    derive: the SQL expressions behind derived columns, in order.
    units: the unit of each raw column behind the features that has one, before `derive`.
    """

    names: tuple[str, ...]
    derive: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    angles: dict[str, Angle] = field(default_factory=dict)
    uncertainties: dict[str, str] = field(default_factory=dict)
    correlations: tuple[tuple[str, str, str], ...] = ()

    @property
    def required(self) -> list[str]:
        """The columns in which a gap makes a row incomplete."""
        return [*self.names, *self.uncertainties.values()]

    @property
    def columns(self) -> list[str]:
        """The columns that `values` and `noise` read, once `derive` has been applied."""
        correlations = [column for _, _, column in self.correlations]
        return list(dict.fromkeys([*self.required, *correlations]))

    def values(self, table: pl.DataFrame) -> Floats:
        """(n, p) features, NaN where one is missing or has no error bar."""
        x = np.empty((len(self.names), len(table)))
        for values, name in zip(x, self.names, strict=True):
            values[:] = _floats(table, name)
            if angle := self.angles.get(name):
                values -= angle.period * np.floor((values - angle.cut) / angle.period)
            if error := self.uncertainties.get(name):
                values[np.isnan(_floats(table, error))] = np.nan
        return x.T

    def noise(self, table: pl.DataFrame) -> Floats | None:
        """(n, p, p) covariances of the measurement errors; a missing correlation counts as 0."""
        if not self.uncertainties:
            return None
        p = len(self.names)
        sigma, noise = np.zeros((p, len(table))), np.zeros((p, p, len(table)))
        for name, column in self.uncertainties.items():
            i = self.names.index(name)
            sigma[i] = np.nan_to_num(_floats(table, column))
            noise[i, i] = sigma[i] ** 2
        for first, second, column in self.correlations:
            i, j = self.names.index(first), self.names.index(second)
            noise[i, j] = noise[j, i] = np.nan_to_num(_floats(table, column)) * sigma[i] * sigma[j]
        return noise.transpose(2, 0, 1)


def _floats(table: pl.DataFrame, column: str) -> Floats:
    return table[column].cast(pl.Float64).to_numpy()
