"""The tables that the benchmarks run on: overlapping normal classes, in the forms people use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import polars as pl


@dataclass(frozen=True)
class Case:
    rows: int
    features: int
    classes: int
    rare: bool = False
    strings: bool = False
    dtype: str = "float64"
    container: str = "numpy"

    def __str__(self) -> str:
        traits = ["rare class"] * self.rare + ["string labels"] * self.strings
        traits += [trait for trait in (self.dtype, self.container) if trait not in PLAIN]
        return ", ".join([f"{self.rows:,} × {self.features} × {self.classes}", *traits])

    @cached_property
    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """Features, and class numbers in random order."""
        random, p = np.random.default_rng([self.rows, self.features, self.classes]), self.features
        shares = np.ones(self.classes)
        if self.rare:
            shares[0] = self.classes * max(0.002, 20 * p / self.rows)
        y = random.choice(self.classes, self.rows, p=shares / shares.sum())
        x = random.normal(size=(self.rows, p))
        for k in range(self.classes):
            mixing = np.eye(p) + 0.3 * random.normal(size=(p, p)) / p**0.5
            x[y == k] = x[y == k] @ mixing + 1.5 * random.normal(size=p) / p**0.5
        return x.astype(self.dtype), y

    @cached_property
    def inputs(self) -> tuple[object, object]:
        """X and y as a user would pass them."""
        x, y = self.arrays
        y = np.array([f"class {k:03}" for k in range(self.classes)])[y] if self.strings else y
        names = [f"x{j}" for j in range(self.features)]
        if self.container == "pandas":
            return pd.DataFrame(x, columns=names), pd.Series(y)
        if self.container == "polars":
            return pl.DataFrame(x, names), pl.Series(y)
        return x, y


PLAIN = "float64", "numpy"
SMALL = 2719
SHAPES = [(4_000_000, 4, 2), (2_000_000, 10, 3), (200_000, 100, 5), (SMALL, 4, 2)]
BOOTSTRAP_SHAPES = [(500_000, 4, 2), (500_000, 10, 3), (SMALL, 4, 2)]


def random_cases(count: int, seed: int) -> list[Case]:
    """Cases of random shape. Any three in a row cover every trait and container."""
    random = np.random.default_rng(seed)
    cases, turns = [], random.integers(3, size=3)
    for i in range(count):
        features = int(np.exp(random.uniform(np.log(2), np.log(40))))
        rows = int(random.uniform(2e6, 8e6) / (features + 4))
        rare, strings, single = (turns == i % 3).tolist()
        forms = "float32" if single else "float64", ("numpy", "pandas", "polars")[i % 3]
        cases.append(Case(rows, features, int(random.integers(2, 9)), rare, strings, *forms))
    return cases
