"""Linear and quadratic discriminant analysis."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if

from mvpipe.errors import MvpipeError, NotEstimableError, listing
from mvpipe.estimators.base import Estimator, accuracy, per_row, table
from mvpipe.stats.canonical import Canonical
from mvpipe.stats.covariance import Shrinkage
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.decision import Costs, Decision, Priors
from mvpipe.stats.discriminant import Discriminant, Kind, Recipe
from mvpipe.stats.labels import Labels
from mvpipe.stats.moments import Divisor, Moments
from mvpipe.stats.rows import Floats, Ints, Rows
from mvpipe.stats.training import Training
from mvpipe.stats.typicality import Shells


class Classifier(ClassifierMixin, Estimator[Discriminant]):
    """A normal distribution for each class, and Bayes' rule.

    priors: "proportional", "equal", a mapping of class to prior, or a list in class order.
    costs: the loss by true class and predicted class, as nested mappings or a matrix.
    covariance: "unbiased" as in MASS and SAS, or "mle" as in scikit-learn.
    shrinkage: toward the covariance's own diagonal, from 0 to 1, or "auto".
    stepwise: select features by Wilks' lambda.
    robust: fit without each class's outliers, which are found on a sample drawn with `seed`.
    angles: feature (name or number) -> period. Each is cut so as to keep the class `target`
        whole: by default "signal", else the rarest.

    Wherever rows are given, NaN marks a missing feature, and `uncertainties` are (n, p) standard
    deviations or (n, p, p) covariances of the measurement errors.
    """

    kind: ClassVar[Kind]
    _as_measured: Moments | None = None  # where `moments_` are trimmed or deconvolved
    _observed: Moments | None = None  # the same, trimmed but not deconvolved

    def __init__(
        self,
        *,
        priors: Priors = "proportional",
        costs: Costs = None,
        covariance: Divisor = "unbiased",
        shrinkage: Shrinkage = 0.0,
        stepwise: bool = False,
        robust: bool = False,
        angles: Mapping[str | int, float] | None = None,
        target: object = None,
        seed: int = 0,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.covariance = covariance
        self.shrinkage = shrinkage
        self.stepwise = stepwise
        self.robust = robust
        self.angles = angles
        self.target = target
        self.seed = seed

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, uncertainties: Any = None
    ) -> Self:
        """Fit to the rows that have a label and every feature. Weights may be negative."""
        self._fit(X, y, sample_weight, uncertainties)
        return self

    @available_if(lambda self: not (self.robust or self.angles))  # these need all rows at once
    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add a batch of rows. The first call needs `classes` unless it holds them all."""
        if self._as_measured:
            raise MvpipeError("partial_fit cannot add to a fit with uncertainties. Use fit.")
        return super().partial_fit(X, y, classes, sample_weight)

    def predict(self, X: Any, uncertainties: Any = None) -> Labels:
        """The class of least expected cost, judged on the features that each row has."""
        kept = self.model_.kept
        labels = self.classes_[kept]
        return self._judge(X, uncertainties, lambda decision: labels.take(decision.choice))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label."""
        return accuracy(y, self.predict(X), sample_weight)

    def predict_proba(self, X: Any, uncertainties: Any = None) -> Floats:
        """(n, K) posterior probabilities."""
        return self._by_class(self._judge(X, uncertainties, lambda d: d.posterior.T), 0)

    def predict_log_proba(self, X: Any, uncertainties: Any = None) -> Floats:
        """(n, K) log posteriors, which stay finite however far out a row lies."""
        return self._by_class(self._judge(X, uncertainties, lambda d: d.log_posterior.T), -np.inf)

    def decision_function(self, X: Any, uncertainties: Any = None) -> Floats:
        """(n, K) log posteriors, or with two classes (n,) log odds of the second."""
        if len(self.model_.kept) == len(self.classes_) == 2:
            return self._judge(X, uncertainties, lambda decision: decision.log_odds(1))
        return self.predict_log_proba(X, uncertainties)

    def mahalanobis_squared(self, X: Any, uncertainties: Any = None) -> Floats:
        """(n, K) squared distances from the class means, under the model's covariances."""
        model, rows = self.model_, self._rows(X, uncertainties)

        def measure(rows: Rows) -> Floats:
            return model.normals.measure(rows.select(model.columns)).distance_squared.T

        return self._by_class(per_row(measure, rows, len(model.kept)), np.nan)

    def typicality(self, X: Any, uncertainties: Any = None) -> Floats:
        """(n, K) chances that a new member of each class would lie farther out than the row."""
        model, rows = self.model_, self._rows(X, uncertainties)
        if (shells := Shells.of(self.moments_, model.columns)) is None:
            return np.full((len(rows), len(self.classes_)), np.nan)

        def measure(rows: Rows) -> Floats:
            measures = shells.measure(rows)
            return np.array([shells.typicality(measures, k) for k in range(len(shells.kept))]).T

        return self._by_class(per_row(measure, rows, len(shells.kept)), np.nan, shells.kept)

    @property
    def classes_(self) -> Labels:
        return self._labels

    @property
    def priors_(self) -> Floats:
        return self._by_class(self.model_.priors, 0)

    @property
    def means_(self) -> Floats:
        """(K, selected features)"""
        return self._by_class(self.model_.normals.means.T, np.nan).T

    @property
    def selected_(self) -> Ints:
        """The numbers of the features in the model: all of them, unless `stepwise`."""
        return self.model_.columns

    @property
    def intercept_(self) -> Floats:
        """(K,) constants of the classification functions."""
        return self._by_class(self.model_.functions().constants, -np.inf)

    @property
    def coef_(self) -> Floats:
        """(K, selected features) linear terms of the classification functions."""
        return self._by_class(self.model_.functions().linear.T, 0).T

    def summary(self) -> str:
        features = [self._features[i] for i in self.selected_]
        sizes: dict[str, Any] = {"rows": self.moments_.count.astype(int), "prior": self.priors_}
        if (self.moments_.weight != self.moments_.count).any():
            sizes["effective size"] = self.moments_.effective_size
        functions = np.column_stack([self.intercept_, self.coef_])
        parts = [
            f"{self!r}: {len(features)} of {self.n_features_in_} features",
            table("Classes", self._classes, sizes),
            table("Means", features, dict(zip(self._classes, self.means_, strict=True))),
            table(
                "Functions" if self.kind == "lda" else "Functions, less quadratic_",
                ["constant", *features],
                dict(zip(self._classes, functions, strict=True)),
            ),
        ]
        return "\n\n".join(parts)

    def _fit(self, X: Any, y: Any, sample_weight: Any, uncertainties: Any = None) -> Dataset:
        """Fit, and return the rows as the model sees them."""
        data = self._read(X, y, sample_weight, uncertainties)
        if self.angles:
            from mvpipe.analyses.angles import cut_angles  # polars is slow to import

            self._unwrap = cut_angles(data, self.angles, data.target(self.target))
            data = replace(data, given=self._unwrap(data.given))
        if uncertainties is None and not self.robust:
            self._as_measured = self._observed = None
            self._learn(data.moments)
        else:
            self._as_measured = data.moments
            training = Training.of(data, self.seed, robust=self.robust, folded=False)
            self._observed = training.observed(0)
            self._learn(training.moments(0))
        if len(self.model_.kept) < len(data.classes):
            left_out = np.delete(data.classes, self.model_.kept)
            message = f"{self.kind.upper()} leaves out {listing(left_out)}: too few rows to fit."
            warnings.warn(message, stacklevel=3)
        return data

    def _recipe(self) -> Recipe:
        # Priors come from all rows, whichever of them a robust fit sets aside.
        moments = self._as_measured or self.moments_
        settings = "priors", "costs", "covariance", "shrinkage", "stepwise"
        return Recipe.of(
            self._classes, self._features, moments, **{key: getattr(self, key) for key in settings}
        )

    def _solve(self) -> Discriminant:
        recipe = self._recipe()
        return recipe.fit(self.kind, self.moments_, recipe.columns(self._observed or self.moments_))

    def _rows(self, X: Any, uncertainties: Any = None) -> Rows:
        rows = super()._rows(X, uncertainties)
        return self._unwrap(rows) if self.angles else rows

    def _judge(
        self, X: Any, uncertainties: Any, result: Callable[[Decision], NDArray[Any]]
    ) -> NDArray[Any]:
        model, rows = self.model_, self._rows(X, uncertainties)
        return per_row(lambda block: result(model.judge(block)), rows, len(model.kept))

    def _by_class(self, values: Floats, absent: float, kept: Ints | None = None) -> Floats:
        """Values whose last axis runs over the kept classes, spread out over all classes."""
        kept = self.model_.kept if kept is None else kept
        if len(kept) == len(self.classes_):
            return values
        spread = np.full((*values.shape[:-1], len(self.classes_)), absent, float)
        spread[..., kept] = values
        return spread


class LDA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Classifier):
    __doc__ = f"Linear discriminant analysis: one covariance for all.\n\n    {Classifier.__doc__}"
    kind = "lda"

    @property
    def covariance_(self) -> Floats:
        return self.model_.normals.covariances[0]

    def transform(self, X: Any) -> Floats:
        """Coordinates on the min(K − 1, p) canonical axes; NaN for an incomplete row."""
        model, rows = self.model_, self._rows(X)
        if not len(model.columns):
            raise NotEstimableError("Stepwise selection kept no feature, so there are no axes.")
        moments = self.moments_[model.kept].select(model.columns)
        axes = Canonical.of(moments, self._recipe().names(model.columns), self.covariance_)
        return per_row(lambda block: axes.transform(block.select(model.columns).x), rows)

    @property
    def _n_features_out(self) -> int:
        return min(len(self.model_.kept) - 1, len(self.selected_))


class QDA(Classifier):
    __doc__ = f"Quadratic discriminant analysis: a covariance each.\n\n    {Classifier.__doc__}"
    kind = "qda"

    @property
    def covariance_(self) -> Floats:
        """(K, p, p)"""
        return self._by_class(self.model_.normals.covariances.T, np.nan).T

    @property
    def quadratic_(self) -> Floats:
        """(K, p, p): class k scores intercept_[k] + coef_[k]·x + xᵀ quadratic_[k] x."""
        return self._by_class(np.asarray(self.model_.functions().quadratic).T, 0).T
