"""From a user's arrays and options to the rows, recipe and fits that an analysis starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypedDict

from mvpipe.analyses.angles import cut_angles
from mvpipe.errors import NotEstimableError
from mvpipe.stats.covariance import Shrinkage
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.decision import Costs, Priors
from mvpipe.stats.discriminant import Recipe
from mvpipe.stats.moments import Divisor, Moments
from mvpipe.stats.training import Training


class Settings(TypedDict, total=False):
    """Keywords that mean what the config's keys of the same names do."""

    priors: Priors
    costs: Costs
    covariance: Divisor
    shrinkage: Shrinkage
    stepwise: bool
    seed: int
    angles: Mapping[Any, float] | None


class Options(Settings, total=False):
    """`uncertainties` are (n, p) standard deviations or (n, p, p) covariances."""

    robust: bool
    uncertainties: Any


@dataclass(frozen=True, eq=False)
class Fitting:
    data: Dataset
    recipe: Recipe
    robust: bool
    seed: int

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        *,
        robust: bool = False,
        uncertainties: Any = None,
        seed: int = 0,
        angles: Mapping[Any, float] | None = None,
        target: object = None,
        **settings: Any,
    ) -> Self:
        data = Dataset.of(X, y, sample_weight, uncertainties)
        if angles:
            data = replace(data, given=cut_angles(data, angles, data.target(target))(data.given))
        recipe = Recipe.of(data.names, data.features, class_moments(data), **settings)
        return cls(data, recipe, robust, seed)

    def training(self, *, folded: bool = True) -> Training:
        return Training.of(self.data, self.seed, robust=self.robust, folded=folded)


def class_moments(data: Dataset) -> Moments:
    """The moments of the classes, each of which must have a mean."""
    for name, weight in zip(data.names, data.moments.weight, strict=True):
        if not weight > 0:
            raise NotEstimableError(
                f'The complete rows of class "{name}" weigh {weight:g}, so it has no mean. '
                "Leave out that class, or the features that its rows lack."
            )
    return data.moments


def several_classes(X: Any, y: Any, sample_weight: Any) -> Dataset:
    data = Dataset.of(X, y, sample_weight)
    if len(class_moments(data)) < 2:
        raise NotEstimableError("There is only one class, and comparing classes needs two.")
    return data
