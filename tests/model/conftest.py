import ingested
import numpy as np
import polars as pl
import pytest

from mvpipe.model import Model, load_model
from mvpipe.stats.discriminant import Recipe
from mvpipe.stats.moments import Moments
from mvpipe.stats.training import Fits


@pytest.fixture
def fit(tmp_path):
    """Ingest a table, fit to it, and give the model as it is after saving and loading."""

    def fit(table, kind="qda", recipe=None, **settings):
        if "members" not in settings:
            settings.setdefault("label", "kind")
        run = ingested.run(tmp_path, table, **settings)
        manifest, rows = run.manifest, run.rows
        moments = Moments.of(rows.x, rows.label, len(manifest.classes), rows.weight)
        recipe = Recipe.of(manifest.classes, manifest.features.names, moments, **recipe or {})
        fits = Fits.of(recipe, moments, manifest.target)
        Model.of(kind, fits, manifest).save(tmp_path / "model.json")
        return load_model(tmp_path / "model.json")

    return fit


@pytest.fixture
def saved(tmp_path):
    """Where `fit` saves its model."""
    return tmp_path / "model.json"


@pytest.fixture
def stars():
    """Three classes that overlap, the rarest of them compact."""
    random = np.random.default_rng(1)
    kind = np.repeat([0, 1, 2], [40, 200, 120])
    x = random.normal(size=(360, 3)) @ [[1, 0.5, 0], [0, 1, -0.4], [0, 0, 1]]
    x = x * np.array([0.4, 2, 1])[kind, None] + np.array([[1, 1, 0], [0, 0, 0], [-2, 1, 2]])[kind]
    return pl.DataFrame(x, schema=["x", "y", "z"]).with_columns(
        star=np.arange(360) + 2**60, kind=np.array(["cluster", "field", "stream"])[kind]
    )
