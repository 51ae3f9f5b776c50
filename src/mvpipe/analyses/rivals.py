"""LDA and QDA beside scikit-learn's classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from mvpipe.analyses.fitting import Fitting, Settings
from mvpipe.analyses.printing import table
from mvpipe.errors import MvpipeError
from mvpipe.stats import compare as comparing


@dataclass(frozen=True, repr=False)
class NamedComparison(comparing.Comparison):
    classes: tuple[str, ...]

    def __repr__(self) -> str:
        lines = (
            [name, label, *result.of_class(k)]
            for name, result in self.results.items()
            for k, label in enumerate(self.classes)
        )
        measures = ["recall", "precision", "low", "high", "AUC", "overall error"]
        body = table(["Classifier", "class", *measures], lines)
        return "\n".join([f"Ten folds of {self.rows:,} rows", body, *self.notes])


def compare(
    X: Any,
    y: Any,
    *,
    classifiers: str | Sequence[str] = tuple(comparing.LEARNERS),
    sample_weight: Any = None,
    **settings: Unpack[Settings],
) -> NamedComparison:
    """Held-out recall, precision and AUC of each class, on the same folds of about 5,000 rows."""
    if unused := settings.keys() & {"robust", "uncertainties"}:
        raise MvpipeError(f"compare takes the rows as they are, so it has no {unused.pop()}.")
    fitting = Fitting.of(X, y, sample_weight, **settings)
    names = [classifiers] if isinstance(classifiers, str) else classifiers
    sample, totals = fitting.training().sample, fitting.data.moments.weight
    result = comparing.compare(sample, fitting.recipe, totals, names, fitting.seed)
    return NamedComparison(**vars(result), classes=fitting.data.names)
