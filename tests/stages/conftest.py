import numpy as np
import polars as pl
import pytest
from in_process import analyse

from mvpipe.stages.chapter import Page


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Analyse a table. Figures are drawn but not rendered, which is most of their cost."""
    monkeypatch.setattr(Page, "figure", lambda *_: None)

    def run(table, folder="out", **settings):
        pl.DataFrame(table, nan_to_null=True).write_csv(tmp_path / "catalog.csv")
        return analyse(tmp_path / folder, catalog=str(tmp_path / "catalog.csv"), **settings)

    return run


@pytest.fixture
def clusters():
    def clusters(sizes, features=3, seed=0, gap=3.0):
        """Shuffled normal classes a, b, ... of unit spread, `gap` apart in the first feature."""
        random = np.random.default_rng(seed)
        label = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
        x = random.normal(size=(features, len(label)))
        x[0] += gap * label
        return {f"x{i}": v for i, v in enumerate(x)} | {"kind": [chr(97 + k) for k in label]}

    return clusters
