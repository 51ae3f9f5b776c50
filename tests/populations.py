"""Simulated classes, and the example catalogs, for the tests of the statistics."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from mvpipe.stats.dataset import Dataset
from mvpipe.stats.discriminant import Recipe
from mvpipe.stats.study import Study
from mvpipe.stats.training import Training

DATA = Path(__file__).parent.parent / "data"
MOTION = ["RA", "DE", "pmRA", "pmDE"]


@cache
def iris():
    table = pl.read_csv(DATA / "iris.csv")
    return table.drop("species"), table["species"]


@cache
def hyades():
    return with_hyades_labels(pl.read_csv(DATA / "hipparcos_100pc.csv"))


def with_hyades_labels(table):
    members = pl.read_csv(DATA / "hyades_members.csv")["HIP"]
    return table[MOTION], np.where(np.isin(table["HIP"], members), "Hyades", "field")


def classes(sizes=(60, 45, 30), p=3, seed=0, shift=1.5):
    """Shuffled rows of normal classes, each with a mean and covariance of its own."""
    random = np.random.default_rng(seed)
    parts = [
        random.normal(size=(n, p)) @ (np.eye(p) + 0.3 * random.normal(size=(p, p)))
        + shift * random.normal(size=p)
        for n in sizes
    ]
    order = random.permutation(sum(sizes))
    return np.vstack(parts)[order], np.repeat(np.arange(len(sizes)), sizes)[order]


def signed_weights(n, seed=0):
    """Uneven weights, of which one in twelve is negative."""
    weights = np.random.default_rng(seed).uniform(0.5, 2, n)
    weights[::12] *= -0.2
    return weights


def mean_and_covariance(x, weights):
    """The unbiased weighted fit, written out."""
    total = weights.sum()
    mean = weights @ x / total
    return mean, (weights * (x - mean).T) @ (x - mean) / (total - weights @ weights / total)


def studied(x, y, weights=None, *, target=0, robust=False, uncertainties=None, **settings):
    data = Dataset.of(x, y, weights, uncertainties)
    recipe = Recipe.of(data.names, data.features, data.moments, **settings)
    return data, Study.of(recipe, Training.of(data, 0, robust=robust), target)
