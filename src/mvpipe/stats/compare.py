"""Other classifiers beside LDA and QDA, on one sample and the same ten folds.

Three things give each a fair chance at a rare class. The sample keeps that class whole. Features
are scaled so that a compact class is not a mere speck. And each classifier learns from a mix of
classes more even than the catalog's: dividing its probabilities by that mix leaves likelihoods,
which go through Bayes' rule with the same priors and costs as those of LDA and QDA.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mvpipe.errors import MvpipeError, NotEstimableError, listing, suggest
from mvpipe.stats.confusion import Confusion, losses
from mvpipe.stats.covariance import variances
from mvpipe.stats.curves import Curve, ScoreCounts, achieved
from mvpipe.stats.decision import decide
from mvpipe.stats.discriminant import KINDS, Kind, Recipe
from mvpipe.stats.draws import FOLDS, folds
from mvpipe.stats.groups import members
from mvpipe.stats.moments import Moments
from mvpipe.stats.passes import each
from mvpipe.stats.rows import Floats, Ints, Rows
from mvpipe.stats.sample import draw, share_out, weighted_to

ROWS = 5000
NEIGHBOURS = 15

# From training rows, new points and a seed to the (n, K) probabilities of those points.
Learner = Callable[[Rows, Floats, int], Floats]
# From training and held-out rows to the classes that were fitted, and their log likelihoods.
Judge = Callable[[Rows, Rows], tuple[Ints, Floats]]


@dataclass(frozen=True)
class Performance:
    """Held-out results under the priors. Arrays are (K,), and NaN where undefined.

    auc: of each class against the rest. overall: the error rate, under the costs.
    precision_interval, overall_interval: (K, 2) and (2,) 95% limits. They are wide for a rare class
        in a large catalog, where each sampled row of another class stands for many.
    """

    recall: Floats
    precision: Floats
    auc: Floats
    overall: float
    precision_interval: Floats
    overall_interval: tuple[float, float]

    def of_class(self, k: int) -> list[float]:
        """A line of a table: recall, precision and its limits, AUC and the overall error."""
        precision = self.precision[k], *self.precision_interval[k]
        return [self.recall[k], *precision, self.auc[k], self.overall]


@dataclass(frozen=True)
class Comparison:
    """Results on a sample of so many `rows`; `notes` give the reason for any that is missing.

    row_losses: what each row adds to each classifier's overall error.
    """

    rows: int
    notes: tuple[str, ...]
    results: dict[str, Performance]
    row_losses: dict[str, Floats]

    def differ(self, first: str, second: str) -> bool:
        """McNemar's test at 5%, with weights: rows on which the two agree tell nothing."""
        gains = self.row_losses[first] - self.row_losses[second]
        return bool(abs(gains.sum()) > 1.96 * np.linalg.norm(gains))


def compare(
    sample: Rows, recipe: Recipe, totals: Floats, names: Sequence[str], seed: int
) -> Comparison:
    """Cross-validate LDA, QDA and the named classifiers on part of a census's `sample`.

    `totals` are the classes' Σw in the catalog. All fits take the rows as they are, with no
    allowance for outliers or measurement errors.
    """
    for name in names:
        if name not in LEARNERS:
            raise MvpipeError(
                f'compare: there is no classifier "{name}". {suggest(name, LEARNERS)}'
            )
    counts = np.bincount(sample.label, minlength=len(totals))
    size = int(ROWS * min(1, np.sqrt(50 / sample.x.shape[1])))  # an SVM costs rows² × features
    rows = weighted_to(replace(draw(sample, share_out(size, counts), seed), noise=None), totals)
    lenient = replace(recipe, for_folds=True)
    judges: dict[str, Judge] = {kind: partial(_discriminant, lenient, kind) for kind in KINDS}
    judges |= {name: partial(_learner, LEARNERS[name], recipe, seed) for name in names}

    results, row_losses, notes = {}, {}, []
    whole = Moments.of(sample.x, sample.label, len(totals), sample.weight)
    for name, judge in judges.items():
        try:
            if name in KINDS:  # a model that no rows could support is not rescued fold by fold
                recipe.fit(name, whole)
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # of convergence
                results[name], row_losses[name] = _cross_validate(judge, rows, recipe, totals, seed)
        except NotEstimableError as error:
            notes.append(f"{name} is left out of the comparison. {error}")
    if names and (negative := np.count_nonzero(rows.weights < 0)):
        notes.append(
            f"The {negative} rows of negative weight count in every result, but cannot be used to "
            f"train {listing(names)}."
        )
    return Comparison(len(rows), tuple(notes), results, row_losses)


def _cross_validate(
    judge: Judge, rows: Rows, recipe: Recipe, totals: Floats, seed: int
) -> tuple[Performance, Floats]:
    classes, fold = len(totals), folds(rows, seed)
    choice, odds = np.full(len(rows), -1), np.full((classes, len(rows)), np.nan)

    def hold_out(part: tuple[int, Ints]) -> NotEstimableError | None:
        number, index = part
        try:
            kept, likelihoods = judge(rows.where(fold != number), rows[index])
        except NotEstimableError as error:
            return error
        costs = None if recipe.costs is None else recipe.costs[np.ix_(kept, kept)]
        decision = decide(likelihoods, recipe.priors[kept], costs)
        choice[index] = np.where(np.isin(rows.label[index], kept), kept[decision.choice], -1)
        odds[np.ix_(kept, index)] = [decision.log_odds(k) for k in range(len(kept))]
        return None

    failures = list(each(hold_out, members(fold, FOLDS)))
    if failures[0] and all(failures):
        raise failures[0]
    confusion = Confusion.of(rows, choice, classes)
    rates, tested = confusion.rates(recipe.priors, recipe.costs), confusion.matrix.any(axis=1)
    mix, auc = recipe.priors / np.where(totals == 0, np.inf, totals), np.full(classes, np.nan)
    precision = np.full((classes, 3), np.nan)
    for k in np.flatnonzero(tested).tolist():
        point = achieved(rows, choice == k, k, mix)
        precision[k] = point.purity, *point.purity_interval
        auc[k] = Curve.of(ScoreCounts.of(rows, odds[k], k, mix)).auc
    recall = np.where(tested, 1 - rates.errors.value, np.nan)
    limits = precision[:, 1:], rates.overall_bounds()
    lost = losses(classes, recipe.costs)[rows.label, choice] * rows.weights * mix[rows.label]
    return Performance(recall, precision[:, 0], auc, rates.overall, *limits), lost


def _discriminant(recipe: Recipe, kind: Kind, train: Rows, held: Rows) -> tuple[Ints, Floats]:
    model = recipe.fit(kind, Moments.of(train.x, train.label, len(recipe.classes), train.weight))
    return model.kept, model.normals.log_likelihoods(held.select(model.columns))


def _learner(
    learn: Learner, recipe: Recipe, seed: int, train: Rows, held: Rows
) -> tuple[Ints, Floats]:
    train = train.where(train.weights > 0)
    kept, label = np.unique(train.label, return_inverse=True)
    if len(kept) < 2:
        raise NotEstimableError("It needs rows of two classes to learn from.")
    # An even mix that still leans toward the decision, where an SVM's margins are sharpest.
    stakes = recipe.priors * losses(len(recipe.priors), recipe.costs)[:, -1]
    mix = np.cbrt(np.maximum(stakes[kept], 1e-12))
    mix *= len(train) / mix.sum()
    train = weighted_to(replace(train, label=label), mix)
    centre, scale = _scaling(Moments.of(train.x, label, len(kept), train.weight))
    train = replace(train, x=(train.x - centre) / scale)
    probabilities = learn(train, (held.x - centre) / scale, seed % 2**32)
    return kept, np.log(np.maximum(probabilities, 1e-12) / mix).T


def _scaling(moments: Moments) -> tuple[Floats, Floats]:
    """The mean of the class means, and the geometric mean of the spreads within classes."""
    overall = variances(moments.total().covariance("mle"))
    overall = np.where(overall > 0, overall, 1)
    within = variances(moments.covariance())
    within = np.where(within > 0, np.maximum(within, 1e-4 * overall), overall)
    return moments.mean.mean(axis=0), np.exp(np.log(within).mean(axis=0) / 2)


def _probabilities(estimator: Any, train: Rows, x: Floats) -> Floats:
    return estimator.fit(train.x, train.label, sample_weight=train.weight).predict_proba(x)


def _logistic(train: Rows, x: Floats, seed: int) -> Floats:
    from sklearn.linear_model import LogisticRegression

    return _probabilities(LogisticRegression(max_iter=300), train, x)


def _knn(train: Rows, x: Floats, seed: int) -> Floats:
    """scikit-learn's own vote ignores the weights of rows."""
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, int(np.sqrt(len(train)))))
    nearest = search.fit(train.x).kneighbors(x, return_distance=False)
    ballots = np.eye(train.label.max() + 1)[train.label] * train.weights[:, None]
    votes = ballots[nearest].sum(axis=1)
    return votes / votes.sum(axis=1, keepdims=True)


def _tree(train: Rows, x: Floats, seed: int) -> Floats:
    from sklearn.tree import DecisionTreeClassifier

    leaf = max(int(np.sqrt(len(train)) / 5), 1)
    return _probabilities(
        DecisionTreeClassifier(min_samples_leaf=leaf, random_state=seed), train, x
    )


def _svm(train: Rows, x: Floats, seed: int) -> Floats:
    """Margins become probabilities by logistic regression (Platt 1999)."""
    from sklearn.svm import SVC

    svm = SVC(gamma=1 / x.shape[1]).fit(train.x, train.label, sample_weight=train.weight)
    totals = np.bincount(train.label, train.weight).astype(float)
    few = weighted_to(draw(train, share_out(1000, np.bincount(train.label)), seed), totals)
    seen, new = (svm.decision_function(z).reshape(len(z), -1) for z in (few.x, x))
    return _logistic(replace(few, x=seen), new, seed)


def _mlp(train: Rows, x: Floats, seed: int) -> Floats:
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier((16,), solver="lbfgs", alpha=1.0, max_iter=100, random_state=seed)
    return _probabilities(network, train, x)


LEARNERS: dict[str, Learner] = {
    "logistic": _logistic,
    "knn": _knn,
    "tree": _tree,
    "svm": _svm,
    "mlp": _mlp,
}
