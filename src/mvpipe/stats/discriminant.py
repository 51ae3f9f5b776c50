"""Linear and quadratic discriminants, and the recipe that fits them to moments."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from mvpipe.errors import MvpipeError, NotEstimableError, listing
from mvpipe.stats.covariance import Shrinkage, is_regular, redundant, require_regular, shrink
from mvpipe.stats.decision import Costs, Decision, Priors, cost_matrix, decide, prior_vector
from mvpipe.stats.moments import Divisor, Moments
from mvpipe.stats.normals import Normals
from mvpipe.stats.rows import Floats, Ints, Rows

Kind = Literal["lda", "qda"]
KINDS: tuple[Kind, ...] = ("lda", "qda")


@dataclass(frozen=True)
class Functions:
    """Class k scores constants[k] + linear[k]·x + xᵀ quadratic[k] x; LDA has no last term."""

    constants: Floats
    linear: Floats
    quadratic: Floats | None


@dataclass(frozen=True, eq=False)
class ClassModel:
    """Normals for some of an analysis's classes (`kept`), on some of its features (`columns`)."""

    normals: Normals
    kept: Ints
    columns: Ints

    def place(self, label: Ints) -> Ints:
        """Where classes of the analysis stand among the kept ones; -1 if they are not there."""
        places = np.full(self.kept[-1] + 2, -1, np.int16)
        places[self.kept] = np.arange(len(self.kept))
        return places.take(np.minimum(label, len(places) - 1, dtype=np.intp))

    def view(self, rows: Rows) -> Rows:
        """The rows with this model's features, and labelled by `place`."""
        return replace(rows.select(self.columns), label=self.place(rows.label))


@dataclass(frozen=True, eq=False)
class Discriminant(ClassModel):
    priors: Floats
    costs: Floats | None

    def decide(self, log_likelihoods: Floats) -> Decision:
        return decide(log_likelihoods, self.priors, self.costs)

    def judge(self, rows: Rows) -> Decision:
        return self.decide(self.normals.log_likelihoods(rows.select(self.columns)))

    def functions(self, origin: Floats | float = 0.0) -> Functions:
        """The classification functions, of features measured from `origin`."""
        normals = self.normals
        z = normals.whiteners @ (normals.means - origin)[:, :, None]
        constants = np.log(self.priors) - 0.5 * (z**2).sum(axis=(1, 2))
        linear = (normals.whiteners.mT @ z)[:, :, 0]
        if normals.shared:
            return Functions(constants, linear, None)
        quadratic = -0.5 * normals.whiteners.mT @ normals.whiteners
        return Functions(constants - 0.5 * normals.log_determinants, linear, quadratic)


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to fit. Priors are settled once, from all rows, and held fixed in every resample."""

    classes: tuple[str, ...]
    features: tuple[str, ...]
    priors: Floats
    costs: Floats | None = None
    covariance: Divisor = "unbiased"
    shrinkage: Shrinkage = 0.0
    stepwise: bool = False
    for_folds: bool = False  # whether to do without the features that make a covariance singular

    @classmethod
    def of(
        cls,
        classes: tuple[str, ...],
        features: tuple[str, ...],
        moments: Moments,
        *,
        priors: Priors = "proportional",
        costs: Costs = None,
        covariance: Divisor = "unbiased",
        shrinkage: Shrinkage | None = 0.0,
        stepwise: bool = False,
    ) -> Self:
        """Check the settings, and resolve those that name classes."""
        if covariance not in ("unbiased", "mle"):
            raise MvpipeError(f'covariance: "{covariance}" is neither "unbiased" nor "mle".')
        shrinkage = shrinkage or 0.0
        if shrinkage != "auto" and (isinstance(shrinkage, str) or not 0 <= shrinkage <= 1):
            raise MvpipeError(f'shrinkage: {shrinkage!r} is neither "auto" nor from 0 to 1.')
        vector, matrix = prior_vector(priors, classes, moments.weight), cost_matrix(costs, classes)
        return cls(classes, features, vector, matrix, covariance, shrinkage, stepwise)

    def columns(self, moments: Moments) -> Ints:
        """The features to fit on."""
        if not self.stepwise:
            return np.arange(moments.features)
        from mvpipe.stats.stepwise import select_stepwise  # SciPy is slow to import

        return select_stepwise(moments).selected

    def fit(self, kind: Kind, moments: Moments, columns: Ints | None = None) -> Discriminant:
        """Fit to the moments of each class, or say why that cannot be done."""
        columns = self.columns(moments) if columns is None else columns
        needed = 1 if kind == "lda" else 2 if self.shrinkage else max(len(columns) + 1, 2)
        kept = np.flatnonzero((moments.count >= needed) & (moments.weight > 0))
        if len(kept) < 2:
            raise NotEstimableError(self._too_few_classes(kind, kept, needed))
        whole = moments
        moments = (moments if len(kept) == len(moments) else moments[kept]).select(columns)
        if moments.count.sum() - len(kept) < (1 if self.shrinkage else len(columns)):
            raise NotEstimableError(
                f"{moments.count.sum():.0f} rows in {len(kept)} classes are too few to fit "
                f"{len(columns)} features. Set shrinkage, or use fewer features."
            )
        covariances = self.covariances(kind, moments)
        singular = np.flatnonzero(~is_regular(covariances))
        if len(singular) and (fewer := self.spared(covariances, columns)) is not None:
            return self.fit(kind, whole, fewer)
        for k in singular:
            whose = "within classes" if kind == "lda" else f'of class "{self.classes[kept[k]]}"'
            require_regular(covariances[k], self.names(columns), whose)
        priors = self.priors[kept] / self.priors[kept].sum()
        costs = None if self.costs is None else self.costs[np.ix_(kept, kept)]
        return Discriminant(Normals(moments.mean, covariances), kept, columns, priors, costs)

    def covariances(self, kind: Kind, moments: Moments) -> Floats:
        """(..., 1, p, p) for LDA and (..., K, p, p) for QDA, from moments (..., K)."""
        size = moments.effective_size
        if kind == "qda":
            return shrink(moments.covariance(self.covariance), self.shrinkage, size)
        pooled = moments.pooled_covariance(self.covariance)
        return shrink(pooled, self.shrinkage, size.sum(axis=-1))[..., None, :, :]

    def spared(self, covariances: Floats, columns: Ints) -> Ints | None:
        """Fewer features, if that helps a fold that lacks the only rows with some rare value."""
        fewer = columns[~redundant(covariances)] if self.for_folds else columns
        return fewer if 0 < len(fewer) < len(columns) else None

    def names(self, columns: Ints) -> list[str]:
        return [self.features[i] for i in columns]

    def _too_few_classes(self, kind: Kind, kept: Ints, needed: int) -> str:
        if len(self.classes) < 2:
            return "There is only one class, and a discriminant needs two."
        small = listing(f'"{name}"' for k, name in enumerate(self.classes) if k not in kept)
        remedy = "Set shrinkage, or use fewer features." if needed > 2 else "It needs more rows."
        return (
            f"{kind.upper()} needs two classes with {needed} or more rows of some weight, and "
            f"has too few in {small}. {remedy}"
        )
