"""What the estimators share: each is fitted to moments, so each can be fitted a batch at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, column_or_1d, validate_data

from mvpipe.analyses import printing
from mvpipe.errors import MvpipeError, NotEstimableError
from mvpipe.stats.dataset import Dataset, matrix, noise_matrices
from mvpipe.stats.labels import Labels, encode, is_masked
from mvpipe.stats.moments import Moments
from mvpipe.stats.passes import block_rows, summarise
from mvpipe.stats.rows import Floats, Rows

Model = TypeVar("Model")


class Estimator(BaseEstimator, ABC, Generic[Model]):
    moments_: Moments
    _labels: Labels
    _model: Model | None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to the rows that have a label and every feature. Weights may be negative."""
        return self._learn(self._read(X, y, sample_weight).moments)

    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add a batch of rows, with the same result as one fit to all of them.

        The first call needs `classes` unless its batch holds every class.
        """
        if self.__sklearn_is_fitted__():
            data = self._read(X, y, sample_weight, classes=self._labels, reset=False)
            moments = self.moments_ + data.moments
        else:
            moments = self._read(X, y, sample_weight, classes=classes).moments
        with suppress(NotEstimableError):  # later batches may supply what is lacking
            self._learn(moments)
        return self

    @property
    def model_(self) -> Model:
        """The fit as `mvpipe.stats` has it. If there is none, this says why."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._solve() if self._model is None else self._model

    @abstractmethod
    def summary(self) -> str:
        """The fit as text to print."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "moments_")

    @abstractmethod
    def _solve(self) -> Model:
        """The fit to `moments_`."""

    def _learn(self, moments: Moments) -> Self:
        self.moments_, self._model = moments, None
        self._model = self._solve()
        return self

    def _read(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        uncertainties: Any = None,
        *,
        classes: Labels | None = None,
        reset: bool = True,
    ) -> Dataset:
        if reset:
            self.__dict__.pop("moments_", None)  # a failed fit must not leave the last one behind
        if not is_classifier(self):
            y = None
        elif y is None:
            raise MvpipeError("A classifier requires y to be passed, but the target y is None.")
        elif len(getattr(y, "shape", ())) == 2:
            y = column_or_1d(y, warn=True)
        data = Dataset.of(self._matrix(X, reset=reset), y, sample_weight, uncertainties, classes)
        self._labels = data.classes
        return replace(data, features=self._features)

    def _rows(self, X: Any, uncertainties: Any = None) -> Rows:
        x = self._matrix(X, reset=False)
        return Rows.unlabelled(x, noise_matrices(uncertainties, x))

    def _matrix(self, X: Any, *, reset: bool) -> Floats:
        """Infinities pass: like gaps they show in the results, which spares a search."""
        X = matrix(X) if is_masked(X) else X
        types = [np.float64, np.float32]
        ready = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in types
        named = hasattr(self, "feature_names_in_")
        if ready and not (reset or named) and X.shape[1] == self.n_features_in_:
            return X  # scikit-learn would take longer to check a few thousand rows than we to score
        return validate_data(
            self, X, reset=reset, skip_check_array=ready, dtype=types, ensure_all_finite=False
        )

    @property
    def _features(self) -> tuple[str, ...]:
        numbered = (f"x{i}" for i in range(self.n_features_in_))
        return tuple(getattr(self, "feature_names_in_", numbered))

    @property
    def _classes(self) -> tuple[str, ...]:
        return tuple(map(str, self._labels.tolist()))


def accuracy(y: Any, predicted: Labels, sample_weight: Any, target: object = None) -> float:
    """On the rows that have a label. With a `target`, predictions say whether a row is of it."""
    from sklearn.metrics import accuracy_score  # slow to import

    check_consistent_length(y, predicted, sample_weight)
    classes, codes = encode(column_or_1d(y) if len(getattr(y, "shape", ())) == 2 else y)
    known = codes >= 0
    truth = (classes if target is None else classes == target)[codes[known]]
    weights = None if sample_weight is None else matrix(sample_weight)[known]
    return float(accuracy_score(truth, predicted[known], sample_weight=weights))


def table(title: str, names: Iterable[object], columns: Mapping[str, Iterable[Any]]) -> str:
    """A line for each name, under a line with the title and the columns' headings."""
    return printing.table([title, *columns], zip(names, *columns.values(), strict=True))


def per_row(function: Callable[[Rows], NDArray[Any]], rows: Rows, width: int = 0) -> NDArray[Any]:
    """`function(rows)`, a block at a time on all cores. It holds `width` numbers for each row."""
    size = block_rows(max(rows.x.shape[1], width))
    if len(rows) <= size:
        return function(rows)
    first = function(rows[:1])
    results = np.empty((len(rows), *first.shape[1:]), first.dtype, order="F")

    def fill(start: int) -> None:
        results[start : start + size] = function(rows[start : start + size])

    summarise(fill, range(0, len(rows), size))
    return results
