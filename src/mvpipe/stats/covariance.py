"""Judging, factoring and shrinking covariance matrices, whatever the units of the features.

Everything here works on the correlation matrix, and on stacks of matrices (..., p, p).
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mvpipe.errors import NotEstimableError, listing
from mvpipe.stats.rows import Flags, Floats

Shrinkage = float | Literal["auto"]

# Least eigenvalues of a correlation matrix. Below the first, fewer than six digits of a distance
# would be right; below the second, some column is known from the others to 1% of its spread.
SINGULAR = 1e-10
NEARLY_SINGULAR = 1e-4


def variances(covariance: Floats) -> Floats:
    return covariance.diagonal(axis1=-2, axis2=-1)


def standardise(covariance: Floats) -> tuple[Floats, Floats]:
    """Standard deviations and correlations; a constant feature has 1 and a row of zeros."""
    spread = np.sqrt(np.abs(variances(covariance)))
    spread[spread == 0] = 1
    return spread, covariance / spread[..., :, None] / spread[..., None, :]


def is_regular(covariance: Floats) -> Flags:
    correlation = standardise(covariance)[1]
    try:  # The usual case, settled at a tenth of the cost of the eigenvalues.
        np.linalg.cholesky(correlation - SINGULAR * np.eye(correlation.shape[-1]))
        return np.ones(covariance.shape[:-2], bool)
    except np.linalg.LinAlgError:
        return np.linalg.eigvalsh(correlation)[..., 0] > 2 * SINGULAR


def require_regular(covariance: Floats, features: Sequence[str], whose: str) -> None:
    """Refuse one singular or indefinite matrix, naming the columns at fault and the remedy."""
    if is_regular(covariance):
        return
    variance = variances(covariance)
    if (variance == 0).any():
        constant = listing(np.compress(variance == 0, features))
        raise NotEstimableError(
            f"The covariance {whose} is singular: there is no spread in {constant}. "
            "Leave that out of the features."
        )
    if np.linalg.eigvalsh(standardise(covariance)[1])[0] < -1e3 * SINGULAR:
        involved = listing(dependent_features(covariance, features, 0))
        raise NotEstimableError(
            f"The covariance {whose} is indefinite: negative weights give a combination of "
            f"{involved} a negative variance. Use more rows, or fewer features."
        )
    involved = listing(dependent_features(covariance, features, 2 * SINGULAR))
    raise NotEstimableError(
        f"The covariance {whose} is singular: {involved} are linearly dependent. "
        "Drop one of these features, or set shrinkage."
    )


def dependent_features(
    covariance: Floats, features: Sequence[str], tolerance: float = NEARLY_SINGULAR
) -> list[str]:
    """The features that take part in a linear combination with almost no variance."""
    values, vectors = np.linalg.eigh(standardise(covariance)[1])
    part = (vectors[:, values <= tolerance] ** 2).sum(axis=1)
    return [name for name, share in zip(features, part, strict=True) if share > 1e-3 * part.max()]


def redundant(covariances: Floats, tolerance: float = 10 * SINGULAR) -> Flags:
    """(p,) whether a feature is constant, or follows from earlier ones, in any of (K, p, p)."""
    left = standardise(covariances)[1]
    flags = np.zeros(left.shape[-1], bool)
    for i in range(len(flags)):
        flags[i] = (np.abs(left[:, i, i]) <= tolerance).any()
        if not flags[i]:
            column = left[:, i:, i, None]
            left[:, i:, i:] -= column * (column / column[:, :1]).mT
    return flags


def whiten(covariance: Floats) -> tuple[Floats, Floats]:
    """The inverse of the Cholesky factor, which is lower triangular, and log det covariance."""
    spread, correlation = standardise(covariance)
    factor = np.linalg.cholesky(correlation)
    whitener = _invert_lower(factor) / spread[..., None, :]
    return whitener, 2 * np.log(variances(factor) * spread).sum(axis=-1)


def whiten_each(covariance: Floats) -> tuple[Floats, Floats]:
    """`whiten` for one small matrix per row, (p, p, n), a feature at a time across all rows."""
    whitener = np.zeros(covariance.shape)
    log_determinant = np.zeros(covariance.shape[-1])
    for j in range(len(covariance)):
        factor = np.einsum("ikn,kn->in", whitener[:j, :j], covariance[j, :j])
        residual = covariance[j, j] - np.einsum("in,in->n", factor, factor)
        if not (residual > 0).all():
            raise NotEstimableError(
                "The error correlations of some rows contradict each other: they give a negative "
                "variance. Check which columns `correlations` pairs with which features."
            )
        whitener[j, j] = 1 / np.sqrt(residual)
        whitener[j, :j] = np.einsum("in,ikn->kn", factor * -whitener[j, j], whitener[:j, :j])
        log_determinant += np.log(residual)
    return whitener, log_determinant


def regress_each(whitener: Floats) -> tuple[Floats, Floats]:
    """Every feature's slopes on the others (a row each), and its residual variance."""
    precision = whitener.mT @ whitener
    residuals = 1 / variances(precision)
    return np.eye(whitener.shape[-1]) - precision * residuals[..., None], residuals


def shrink(covariance: Floats, amount: Shrinkage, size: Floats) -> Floats:
    """Move toward the matrix's own diagonal; `size` is the number of rows behind each matrix."""
    if amount == 0:
        return covariance
    share = oas(covariance, size)[..., None, None] if amount == "auto" else amount
    return covariance * (1 - share * (1 - np.eye(covariance.shape[-1])))


def oas(covariance: Floats, size: Floats) -> Floats:
    """Oracle approximating shrinkage of the correlations (Chen et al. 2010, eq. 23, large p)."""
    p = covariance.shape[-1]
    squares = (standardise(covariance)[1] ** 2).sum(axis=(-2, -1))
    top = np.maximum(squares + p**2, 1)
    return top / np.maximum((size + 1) * (squares - p), top)


def orient(axes: Floats) -> Floats:
    """Flip each column so that its largest loading is positive (the first, among equals)."""
    size = np.abs(axes)
    largest = (size >= size.max(axis=0) * (1 - 1e-9)).argmax(axis=0)
    return axes * np.sign(axes[largest, np.arange(axes.shape[1])])


def _invert_lower(factor: Floats) -> Floats:
    """By halves if it is large, since NumPy has only the general inverse, which is slow."""
    half = factor.shape[-1] // 2
    if half < 24:
        return np.tril(np.linalg.inv(factor))
    inverse = np.zeros_like(factor)
    first = inverse[..., :half, :half] = _invert_lower(factor[..., :half, :half])
    last = inverse[..., half:, half:] = _invert_lower(factor[..., half:, half:])
    inverse[..., half:, :half] = -last @ factor[..., half:, :half] @ first
    return inverse
