"""Principal component analysis."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from mvpipe.errors import MvpipeError
from mvpipe.estimators.base import Estimator, per_row, table
from mvpipe.stats.dataset import matrix
from mvpipe.stats.pca import Components
from mvpipe.stats.rows import Floats


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator[Components]):
    """Principal components, each with its largest loading positive.

    n_components: how many to keep, or the share of the variance that they must explain.
    scale: give every feature a variance of 1 first, as features in mixed units need.
    """

    def __init__(self, n_components: float | None = None, *, scale: bool = False) -> None:
        self.n_components = n_components
        self.scale = scale

    def transform(self, X: Any) -> Floats:
        """(n, n_components_) scores; NaN for an incomplete row."""
        model, kept = self.model_, self.n_components_
        return per_row(lambda rows: model.transform(rows.x, kept), self._rows(X))

    def inverse_transform(self, X: Any) -> Floats:
        return matrix(X) @ (self.components_ * self.model_.scale) + self.mean_

    @property
    def components_(self) -> Floats:
        return self.model_.loadings[: self.n_components_]

    @property
    def explained_variance_(self) -> Floats:
        return self.model_.variances[: self.n_components_]

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.model_.shares[: self.n_components_]

    @property
    def mean_(self) -> Floats:
        return self.model_.mean

    def summary(self) -> str:
        values = np.column_stack(
            [self.explained_variance_, self.explained_variance_ratio_, self.components_]
        )
        columns = {f"PC{i}": column for i, column in enumerate(values, 1)}
        loadings = table("Components", ["variance", "share", *self._features], columns)
        return f"{self!r}: {self.moments_.count[0]:.0f} rows\n\n{loadings}"

    def _solve(self) -> Components:
        model, p = Components.of(self.moments_[0], scale=self.scale), self.n_features_in_
        wanted: Any = p if self.n_components is None else self.n_components
        if isinstance(wanted, Real) and 0 < float(wanted) < 1:
            wanted = model.shares.cumsum()[:-1].searchsorted(float(wanted), side="right") + 1
        if not (isinstance(wanted, Integral) and 1 <= int(wanted) <= p):
            raise MvpipeError(
                f"n_components: {wanted!r} is neither a count from 1 to {p} nor a share below 1."
            )
        self.n_components_ = self._n_features_out = int(wanted)
        return model
