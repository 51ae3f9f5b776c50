"""Products of pairs of features, which turn many quadratic forms into one matrix product."""

from collections.abc import Iterator

import numpy as np

from mvpipe.stats.rows import Floats

PANEL = 256


def quadratic_terms(u: Floats) -> Iterator[tuple[slice, Floats]]:
    """u_i·u_j for i ≤ j, in the order of `np.triu_indices`, from u (m, n).

    Wide tables have too many terms to hold at once, so they come in panels, each with its place
    among the terms. A panel is overwritten by the next.
    """
    m, n = u.shape
    panel = np.empty((min(term_count(m), PANEL + m), n))
    done = filled = 0
    for i in range(m):
        np.multiply(u[i], u[i:], out=panel[filled : filled + m - i])
        filled += m - i
        if filled >= PANEL or i == m - 1:
            yield slice(done, done + filled), panel[:filled]
            done, filled = done + filled, 0


def terms_pay(m: int, uses: int) -> bool:
    """Whether the terms are worth forming: not for a wide table that uses them only a few times."""
    return m <= 64 or uses >= 32


def weighted_sums(u: Floats, weights: Floats) -> Floats:
    """(terms, R) sums of the quadratic terms of u (m, n) under each column of `weights` (n, R)."""
    if not terms_pay(len(u), weights.shape[1]):
        upper = np.triu(np.ones((len(u), len(u)), bool))
        return np.array([_gram(u, w)[upper] for w in weights.T]).T
    return np.concatenate([terms @ weights for _, terms in quadratic_terms(u)])


def term_count(m: int) -> int:
    return m * (m + 1) // 2


def pack(forms: Floats) -> Floats:
    """Symmetric (..., m, m) matrices as the coefficients of the terms of their quadratic forms."""
    i, j = np.triu_indices(forms.shape[-1])
    return forms[..., i, j] * np.where(i == j, 1, 2)


def unpack(sums: Floats, m: int) -> Floats:
    """Sums of terms (..., terms) as symmetric (..., m, m) matrices."""
    i, j = np.triu_indices(m)
    place = np.empty((m, m), np.intp)
    place[i, j] = place[j, i] = np.arange(len(i))
    return sums.take(place, axis=-1)


def _gram(u: Floats, w: Floats) -> Floats:
    """Σw·uuᵀ as products of a matrix with itself, which cost BLAS half as much."""
    v = np.compress(w > 0, u, axis=1)
    v *= np.sqrt(w[w > 0])
    return v @ v.T - _gram(u, -w.clip(max=0)) if (w < 0).any() else v @ v.T
