"""Fisher's discriminant, as particle physicists use it."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from mvpipe.errors import MvpipeError
from mvpipe.estimators.base import Estimator, accuracy, table
from mvpipe.stats.covariance import Shrinkage
from mvpipe.stats.discriminant import Recipe
from mvpipe.stats.fisher import FisherAxis
from mvpipe.stats.groups import patterns
from mvpipe.stats.labels import Labels, target_index
from mvpipe.stats.moments import Divisor
from mvpipe.stats.normals import incomplete
from mvpipe.stats.rows import Floats, Ints


class Fisher(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClassifierMixin, Estimator[FisherAxis]
):
    """F = intercept_ + coef_·x, which is positive on the side of `target` and 0 midway.

    target: with two classes, by default the second. With more it must be named, and is set
        against all the others; `classes_` are then False and True.
    cut: the value of F above which a row is given to the target.
    covariance, shrinkage: as for LDA.
    """

    def __init__(
        self,
        *,
        target: object = None,
        cut: float = 0.0,
        covariance: Divisor = "unbiased",
        shrinkage: Shrinkage = 0.0,
    ) -> None:
        self.target = target
        self.cut = cut
        self.covariance = covariance
        self.shrinkage = shrinkage

    def transform(self, X: Any) -> Floats:
        """(n, 1) values of F. An incomplete row gets the F of the features that it has."""
        return self._values(X)[:, None]

    def decision_function(self, X: Any) -> Floats:
        """F − cut, with the sign that scikit-learn expects: positive for `classes_[1]`."""
        return (self._values(X) - self.cut) * (1 if self._side else -1)

    def predict(self, X: Any) -> Labels:
        passed = self._values(X) > self.cut
        return self.classes_.take(passed if self._side else ~passed)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows with a label that are on the right side of the cut."""
        target = None if len(self._labels) == 2 else self._labels[self._target]
        return accuracy(y, self.predict(X), sample_weight, target)

    @property
    def classes_(self) -> Labels:
        return self._labels if len(self._labels) == 2 else np.array([False, True])

    @property
    def coef_(self) -> Floats:
        return self.model_.coefficients

    @property
    def intercept_(self) -> float:
        return self.model_.offset

    def summary(self) -> str:
        axis = self.model_
        columns = {"coefficient": axis.coefficients, "separation alone": axis.power}
        return (
            f"{self!r}: {self._classes[self._target]} against the rest\n"
            f"offset {axis.offset:.5g}, separation {axis.separation:.5g}\n\n"
            + table("Features", self._features, columns)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _values(self, X: Any) -> Floats:
        axis, x = self.model_, self._rows(X).x
        with np.errstate(invalid="ignore"):
            values = axis.score(x)
        if len(gaps := incomplete(values[None], x)):
            for columns, index in patterns(x[gaps]):
                values[gaps[index]] = self._axis(columns).score(x[gaps[index]])
        return values

    def _solve(self) -> FisherAxis:
        self._n_features_out = 1
        return self._axis(np.arange(self.n_features_in_))

    def _axis(self, columns: Ints) -> FisherAxis:
        settings: dict[str, Any] = {"covariance": self.covariance, "shrinkage": self.shrinkage}
        recipe = Recipe.of(self._classes, self._features, self.moments_, **settings)
        return FisherAxis.of(recipe, self.moments_, self._target, columns)

    @property
    def _target(self) -> int:
        if self.target is None and len(self._labels) > 2:
            raise MvpipeError(
                "Only binary classification is supported. Name a `target` to set against the rest."
            )
        return 1 if self.target is None else target_index(self.target, self._labels)

    @property
    def _side(self) -> int:
        """Where the target stands in `classes_`."""
        return self._target if len(self._labels) == 2 else 1
