"""Bayes' rule: from likelihoods, priors and costs to posteriors and choices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mvpipe.errors import MvpipeError, NotEstimableError, suggest
from mvpipe.stats.caching import cached
from mvpipe.stats.groups import index_type
from mvpipe.stats.rows import Floats, Ints

Priors = str | Mapping[Any, float] | ArrayLike | None
Costs = Mapping[Any, Mapping[Any, float]] | ArrayLike | None


@dataclass(frozen=True)
class Decision:
    """The first axis of every array runs over the classes.

    joint: log prior + log likelihood, up to a term that all classes share.
    costs: (true, chosen) losses, or None for 0 and 1.
    """

    joint: Floats
    costs: Floats | None

    @cached
    def log_posterior(self) -> Floats:
        relative = self.joint - self.joint.max(axis=0)
        relative += 1  # exp(0) and log(1) are special cases, and guessing at them costs a third
        relative -= np.log(np.exp(relative).sum(axis=0))
        return relative

    @property
    def posterior(self) -> Floats:
        return np.exp(self.log_posterior)

    @cached
    def choice(self) -> Ints:
        """The class of least expected cost; ties go to the first."""
        if self.costs is None:
            return first_largest(self.joint)
        odds = np.exp(self.joint - self.joint.max(axis=0))
        return first_largest(np.tensordot(-self.costs.T, odds, axes=1))

    def log_odds(self, target: int) -> Floats:
        """log P(target) − log P(any other class), exact however near to 0 or 1 they are."""
        others = np.delete(self.joint, target, axis=0)
        top = others.max(axis=0)
        if len(others) > 1:
            top += np.log(np.exp(others - top).sum(axis=0))
        return self.joint[target] - top


def decide(log_likelihood: Floats, priors: Floats, costs: Floats | None = None) -> Decision:
    """Bayes' rule on (K, ...) log likelihoods."""
    log_priors = np.log(priors).reshape(-1, *[1] * (log_likelihood.ndim - 1))
    return Decision(log_likelihood + log_priors, costs)


def bayes(likelihoods: ArrayLike, priors: Priors = "equal", costs: Costs = None) -> Decision:
    """Bayes' rule on any table of likelihoods, with a row per class and a column per outcome."""
    table = np.asarray(likelihoods, float)
    if not (np.isfinite(table).all() and (table >= 0).all() and table.any(axis=0).all()):
        raise MvpipeError(
            "Likelihoods are finite and not negative, and each outcome needs one above 0."
        )
    classes = [str(k) for k in range(len(table))]
    with np.errstate(divide="ignore"):
        logs = np.log(table)
    return decide(
        logs, prior_vector(priors, classes, np.ones(len(table))), cost_matrix(costs, classes)
    )


def first_largest(values: Floats) -> Ints:
    """`argmax(axis=0)`, which NumPy does slowly when that axis is short and the others long."""
    top = values.max(axis=0)
    index = np.zeros(top.shape, index_type(len(values)))
    searching = np.ones(top.shape, bool)
    for candidate in values[:-1]:
        searching &= candidate != top
        index += searching.view(np.int8)
    return index


def prior_vector(priors: Priors, classes: Sequence[str], weights: Floats) -> Floats:
    """Priors that sum to 1, from a name, a mapping of class to prior, or a list in class order."""
    if hasattr(priors, "to_dict"):  # a pandas Series, which goes by its labels
        priors = priors.to_dict()  # type: ignore[union-attr]
    if priors is None or isinstance(priors, str):
        if priors not in (None, "proportional", "equal"):
            raise MvpipeError(f'priors: "{priors}" is neither "proportional" nor "equal".')
        values = np.ones(len(classes)) if priors == "equal" else weights
    elif isinstance(priors, Mapping):
        named = {_class_index(name, classes, "priors"): value for name, value in priors.items()}
        if absent := [name for k, name in enumerate(classes) if k not in named]:
            raise MvpipeError(f'priors: class "{absent[0]}" has none. Give one for every class.')
        values = np.array([named[k] for k in range(len(classes))], float)
    else:
        values = np.asarray(priors, float)
    if values is not weights and (
        values.shape != (len(classes),) or not (np.isfinite(values) & (values > 0)).all()
    ):
        raise MvpipeError(f"priors: give {len(classes)} positive numbers, one for each class.")
    if not weights.any():
        raise NotEstimableError("There is nothing to fit: no row has a label and every feature.")
    if (weights < 0).any():
        k = int(weights.argmin())
        raise NotEstimableError(
            f'The weights of class "{classes[k]}" sum to {weights[k]:g}, so it has no mean. '
            "Negative weights must not outweigh the positive ones."
        )
    return values / values.sum()


def cost_matrix(costs: Costs, classes: Sequence[str]) -> Floats | None:
    """(true, chosen) losses from a matrix, or from a mapping of those that are not 0 and 1."""
    if costs is None:
        return None
    plain = 1 - np.eye(len(classes))
    if hasattr(costs, "loc"):  # a pandas frame, which goes by its labels
        costs = costs.to_dict("index")  # type: ignore[union-attr]
    if isinstance(costs, Mapping):
        matrix = plain.copy()
        for true, losses in costs.items():
            if not isinstance(losses, Mapping):
                raise MvpipeError("costs: give true class -> chosen class -> loss.")
            for chosen, loss in losses.items():
                cell = _class_index(true, classes, "costs"), _class_index(chosen, classes, "costs")
                matrix[cell] = loss
    else:
        matrix = np.asarray(costs, float)
    if matrix.shape != plain.shape or not (np.isfinite(matrix) & (matrix >= 0)).all():
        raise MvpipeError(f"costs: give {len(classes)} × {len(classes)} losses, none negative.")
    return None if np.array_equal(matrix, plain) else matrix


def _class_index(name: object, classes: Sequence[str], key: str) -> int:
    for spelling in str(name), f"{name}.0":  # a column of whole numbers with gaps becomes floats
        if spelling in classes:
            return classes.index(spelling)
    raise MvpipeError(f'{key}: there is no class "{name}". {suggest(str(name), classes)}')
