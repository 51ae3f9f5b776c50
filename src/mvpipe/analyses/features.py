"""Which features, and which combinations of them, tell the classes apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mvpipe.analyses.fitting import several_classes
from mvpipe.analyses.printing import table
from mvpipe.stats.canonical import Canonical
from mvpipe.stats.gaussian import points
from mvpipe.stats.rows import Floats
from mvpipe.stats.stepwise import Stepwise, select_stepwise


@dataclass(frozen=True, repr=False)
class NamedCanonical(Canonical):
    features: tuple[str, ...]
    classes: tuple[str, ...]

    def transform(self, x: Any) -> Floats:
        """(n, axes) canonical scores of an array or a data frame."""
        return super().transform(points(x, self.features))

    def __repr__(self) -> str:
        axes = [f"axis {i + 1}" for i in range(len(self.eigenvalues))]
        strengths = np.array([self.correlations, self.eigenvalues, self.shares])
        blocks = [
            ("", ("correlation", "eigenvalue", "share"), strengths),
            ("Raw", self.features, self.raw),
            ("Standardised", self.features, self.standardised),
            ("Structure", self.features, self.structure),
            ("Centroids", self.classes, self.centroids),
        ]
        return "\n\n".join(
            table([title, *axes], ([name, *row] for name, row in zip(names, values, strict=True)))
            for title, names, values in blocks
        )


@dataclass(frozen=True, repr=False)
class NamedStepwise(Stepwise):
    features: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        """The selected features, in the order of the columns."""
        return [self.features[j] for j in self.selected]

    def __repr__(self) -> str:
        lines = (
            [self.features[s.feature], "enters" if s.entered else "leaves", s.f, s.p, s.wilks]
            for s in self.history
        )
        selected = ", ".join(self.names) or "none"
        return f"{table(['Feature', 'step', 'F', 'p', 'Wilks'], lines)}\nSelected: {selected}"


def canonical(X: Any, y: Any, *, sample_weight: Any = None) -> NamedCanonical:
    """The axes along which the class means differ most, against the spread within classes."""
    data = several_classes(X, y, sample_weight)
    axes = Canonical.of(data.moments, data.features)
    return NamedCanonical(**vars(axes), features=data.features, classes=data.names)


def stepwise(X: Any, y: Any, *, sample_weight: Any = None) -> NamedStepwise:
    """Select features by Wilks' lambda, entering at p < 0.05 and removing at p > 0.10."""
    data = several_classes(X, y, sample_weight)
    steps = select_stepwise(data.moments)
    return NamedStepwise(steps.history, steps.selected, data.features)
