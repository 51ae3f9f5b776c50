"""Tests of means, covariances and normality. Rows with a gap or no label are left out."""

from functools import partial
from typing import Any, TypeVar

import numpy as np

from mvpipe.analyses.fitting import class_moments, several_classes
from mvpipe.errors import MvpipeError, NotEstimableError
from mvpipe.stats import significance
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.mardia import MOST_FEATURES, Mardia, Shape
from mvpipe.stats.significance import ChiSquareTest, FTest, Manova
from mvpipe.stats.typicality import Shells

Key = TypeVar("Key")
Test = TypeVar("Test")


class Tests(dict[Key, Test]):
    """Tests by feature, class or pair of classes, printed one to a line."""

    def __repr__(self) -> str:
        width = max(len(str(key)) for key in self)
        return "\n".join(
            f"{key!s:{width}}  {test or 'not estimable'}" for key, test in self.items()
        )


def manova(X: Any, y: Any, *, sample_weight: Any = None) -> Manova:
    """Whether the classes share one mean, by Wilks, Pillai, Hotelling-Lawley and Roy."""
    data = several_classes(X, y, sample_weight)
    return significance.manova(data.moments, data.features)


def hotelling(X: Any, y: Any = None, *, mean: Any = None, sample_weight: Any = None) -> FTest:
    """Hotelling's T² that the two classes of `y` share one mean, or that all rows have `mean`."""
    if (y is None) == (mean is None):
        raise MvpipeError("Give either y, to compare two classes, or mean, to test one sample.")
    data = Dataset.of(X, y, sample_weight)
    moments, p = class_moments(data), len(data.features)
    if mean is not None:
        if hasattr(mean, "keys"):
            mean = [mean.get(name, np.nan) for name in data.features]
        mean = np.array(mean, float, ndmin=1)
        if mean.shape != (p,) or not np.isfinite(mean).all():
            raise MvpipeError(f"mean must be {p} finite numbers, one for each feature.")
        return significance.one_sample(moments[0], mean, data.features)
    if len(moments) != 2:
        raise MvpipeError(f"T² compares two classes, not {len(moments)}. Use manova or pairwise_f.")
    return significance.pairwise(moments, data.features)[0, 1]


def pairwise_f(X: Any, y: Any, *, sample_weight: Any = None) -> Tests[tuple[Any, Any], FTest]:
    """T² and F for each pair of classes, under the covariance pooled over all classes."""
    data = several_classes(X, y, sample_weight)
    tests, labels = significance.pairwise(data.moments, data.features), data.classes.tolist()
    return Tests({(labels[j], labels[k]): test for (j, k), test in tests.items()})


def feature_f(X: Any, y: Any, *, sample_weight: Any = None) -> Tests[str, FTest | None]:
    """Wilks' lambda and the one-way F of each feature; None if it has no spread within classes."""
    data = several_classes(X, y, sample_weight)
    return Tests(zip(data.features, significance.per_feature(data.moments), strict=True))


def box_m(X: Any, y: Any, *, sample_weight: Any = None) -> ChiSquareTest:
    """Whether the classes share one covariance."""
    data = several_classes(X, y, sample_weight)
    return significance.box_m(data.moments, data.names, data.features)


def mardia(X: Any, y: Any = None, *, sample_weight: Any = None) -> Tests[Any, Mardia | None]:
    """Skewness and kurtosis of each class, or of "all" rows; None where there is no covariance."""
    data = Dataset.of(X, y, sample_weight)
    if len(data.features) > MOST_FEATURES:
        raise MvpipeError(f"Mardia's tests take at most {MOST_FEATURES} features. Choose fewer.")
    shells = Shells.of(class_moments(data), np.arange(len(data.features)))
    if shells is None:
        raise NotEstimableError(
            "Mardia's tests need a class with more rows than features, none of them constant or "
            "dependent."
        )
    shape = data.summarise(partial(Shape.of, shells))
    tests = dict(zip(shells.kept.tolist(), shape.tests(shells, data.moments), strict=True))
    return Tests({label: tests.get(k) for k, label in enumerate(data.classes.tolist())})
