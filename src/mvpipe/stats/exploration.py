"""What the exploration plots show: histograms of all rows, Andrews curves and Q-Q points."""

import numpy as np
from scipy.special import chdtri

from mvpipe.stats.groups import members
from mvpipe.stats.rows import Floats, Rows


def histogram_edges(sample: Rows, classes: int) -> Floats:
    """(p, bins + 1) even edges over the central 99% of every class, so tails squash nothing."""
    bins = 50 if len(sample) > 500 else 25 if len(sample) > 80 else 10
    ends = np.array(
        [
            np.quantile(sample.x[index], [0.005, 0.995], axis=0)
            for _, index in members(sample.label, classes)
        ]
    )
    low, high = ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
    margin = np.where(high > low, 0.05 * (high - low), np.maximum(0.5, 1e-3 * np.abs(low)))
    low, high = low - margin, high + margin
    # Values that were rounded to a step would beat against bins of any other width.
    gaps = np.diff(np.sort(sample.x[:2000], axis=0), axis=0)
    step = np.where(gaps > 0, gaps, np.inf).min(axis=0, initial=np.inf)
    multiples = (sample.x[:2000] - sample.x[0]) / step
    rounded = np.isfinite(step) & (np.abs(multiples - multiples.round()) < 1e-3).all(axis=0)
    step = np.where(rounded, step, 1)
    start = sample.x[0] + (np.floor((low - sample.x[0]) / step + 0.5) - 0.5) * step
    stop = start + np.ceil((high - start) / (bins * step)) * bins * step
    return np.linspace(np.where(rounded, start, low), np.where(rounded, stop, high), bins + 1).T


def histograms(rows: Rows, edges: Floats, classes: int) -> Floats:
    """(K, p, bins + 2) weights of the fitted rows; the first and last bins lie beyond the edges."""
    rows, bins = rows.fitted(), edges.shape[1] - 1
    base = rows.label.astype(np.intp) * (bins + 2)
    heights = []
    for values, (low, high) in zip(rows.x.T, edges[:, [0, -1]], strict=True):
        width = (high - low) / bins
        place = values - (low - width)
        place /= width
        cell = place.clip(0, bins + 1, out=place).astype(np.intp)
        cell += base
        heights.append(np.bincount(cell, rows.weight, classes * (bins + 2)).reshape(classes, -1))
    return np.stack(heights, axis=1).astype(float)


def separation(first: Floats, second: Floats) -> Floats:
    """½ Σ (a − b)²/(a + b) over the last axis of two histograms: 0 if alike, 1 if disjoint."""
    a, b = (
        np.maximum(h, 0) / np.maximum(h, 0).sum(axis=-1, keepdims=True) for h in (first, second)
    )
    return 0.5 * ((a - b) ** 2 / np.maximum(a + b, 1e-300)).sum(axis=-1)


def andrews_curves(x: Floats, t: Floats) -> Floats:
    """(n, len(t)): x₁/√2 + x₂ sin t + x₃ cos t + x₄ sin 2t + ... (Andrews 1972)."""
    order = np.arange(x.shape[1])[:, None]
    phase = (order + 1) // 2 * t
    basis = np.where(order % 2, np.sin(phase), np.cos(phase))
    basis[0] = np.sqrt(0.5)
    return x @ basis


def chi_square_quantiles(
    distance_squared: Floats, weight: Floats, features: int
) -> tuple[Floats, Floats]:
    """The squared distances that a normal class would give, and those observed, in rising order."""
    order = distance_squared.argsort()
    weight = weight[order] / weight.sum()
    below = np.maximum.accumulate(weight.cumsum() - weight / 2)
    return chdtri(features, 1 - below.clip(0, 1 - 0.5 / len(order))), distance_squared[order]
