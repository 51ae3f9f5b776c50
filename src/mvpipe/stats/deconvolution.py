"""The true spread of a class whose rows each have their own measurement errors.

This is the EM algorithm of Bovy, Hogg and Roweis (2011) for one component, sped up by SQUAREM
(Varadhan and Roland 2008), which matters most where errors dwarf the true spread.
"""

import numpy as np

from mvpipe.errors import MvpipeError
from mvpipe.stats.covariance import is_regular, variances, whiten_each
from mvpipe.stats.groups import members
from mvpipe.stats.moments import Moments
from mvpipe.stats.passes import block_rows
from mvpipe.stats.rows import Floats, Rows

# Each step costs p³ a row.
MOST_FEATURES = 20
MOST_CYCLES = 300
# In log likelihood a row. A fit this far from the best is within 0.1σ of it up to 50,000 rows.
TOLERANCE = 1e-7


def deconvolve_classes(moments: Moments, sample: Rows) -> Moments:
    """The moments that each class would have if it had been measured without error."""
    if moments.features > MOST_FEATURES:
        raise MvpipeError(f"uncertainties take at most {MOST_FEATURES} features. Choose fewer.")
    mean, scatter = moments.mean.copy(), moments.scatter.copy()
    regular = is_regular(scatter) & (moments.weight > 0)
    for k, index in members(sample.label, len(moments)):
        rows = sample[index]
        if regular[k] and rows.noise is not None and rows.noise.any():
            mean[k], covariance = deconvolve(rows, scatter[k] / moments.weight[k])
            scatter[k] = covariance * moments.weight[k]
    return moments.with_fit(mean, scatter)


def deconvolve(rows: Rows, covariance: Floats) -> tuple[Floats, Floats]:
    """Maximum-likelihood mean and covariance beneath the errors, from the covariance as seen."""
    assert rows.noise is not None
    # In the whitened space of a first guess, steps mean the same whatever the units.
    mean, covariance = _first_guess(rows, variances(covariance))
    factor = np.linalg.cholesky(covariance)
    whitener, weight = np.linalg.inv(factor), rows.weights / rows.weights.sum()
    x = whitener @ (rows.x - mean).T
    noise = np.einsum("ij,njk,lk->iln", whitener, rows.noise, whitener, optimize=True)
    size = block_rows(len(mean) ** 2, 2**17)
    blocks = [
        tuple(np.ascontiguousarray(array[..., i : i + size]) for array in (x, noise, weight))
        for i in range(0, len(rows), size)
    ]

    state: Floats = np.vstack([np.zeros(len(mean)), np.eye(len(mean))])
    best = -np.inf
    for _ in range(MOST_CYCLES):
        once, likelihood = _step(state, blocks)
        if likelihood - best < TOLERANCE:
            break
        twice = _step(once, blocks)[0]
        stride, bend = once - state, twice - 2 * once + state
        length = np.clip(np.linalg.norm(stride) / (np.linalg.norm(bend) + 1e-300), 1, 1e3)
        start, state, best = state, twice, likelihood
        while length > 1.5:
            leap, reached = _step(start + 2 * length * stride + length**2 * bend, blocks)
            if reached >= likelihood:
                state = leap
                break
            length /= 4
    root = factor @ state[1:]
    return mean + factor @ state[0], root @ root.T


def _first_guess(rows: Rows, seen: Floats) -> tuple[Floats, Floats]:
    """A plain fit in which a few enormous errors cannot swamp the spread of the other rows."""
    assert rows.noise is not None
    bulk = np.subtract(*np.quantile(rows.x, [0.75, 0.25], axis=0)) ** 2
    bulk = np.where(bulk > 0, bulk, seen)
    trust = np.abs(rows.weights) / (1 + variances(rows.noise) @ (1 / bulk))
    moments = Moments.of(rows.x, np.zeros(len(rows), np.int8), 1, trust)[0]
    return moments.mean, moments.covariance("mle") + 1e-6 * np.diag(bulk)


def _step(state: Floats, blocks: list[tuple[Floats, ...]]) -> tuple[Floats, float]:
    """One EM step, and the log likelihood before it. A state is the mean over a square root of
    the covariance, which stays positive however far it is extrapolated."""
    p = state.shape[1]
    mean, covariance = state[0], state[1:] @ state[1:].T + 1e-8 * np.eye(p)
    pull, spread, likelihood = np.zeros(p), np.zeros((p, p)), 0.0
    for x, noise, weight in blocks:
        whitener, log_determinant = whiten_each(covariance[:, :, None] + noise)
        z = np.einsum("ijn,jn->in", whitener, x - mean[:, None])
        pulls = np.einsum("ijn,in->jn", whitener, z)  # (Σ + C)⁻¹(x − μ)
        pull += pulls @ weight
        spread += (pulls * weight) @ pulls.T - ((whitener * weight) @ whitener.mT).sum(axis=0)
        likelihood -= 0.5 * (np.einsum("in,in->n", z, z) + log_determinant) @ weight
    values, vectors = np.linalg.eigh(
        covariance + covariance @ (spread - np.outer(pull, pull)) @ covariance
    )
    root = (vectors * np.sqrt(np.maximum(values, 1e-8))) @ vectors.T
    return np.vstack([mean + covariance @ pull, root]), likelihood
