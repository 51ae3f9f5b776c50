"""Error rates on rows that the fit did not see. Priors are held fixed in every refit."""

from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mvpipe.config import refitted_steps
from mvpipe.errors import MvpipeError, NotEstimableError
from mvpipe.estimators.base import table
from mvpipe.estimators.classifiers import Classifier
from mvpipe.stats.bootstrap import BootstrapRates, OutOfBag, Resampling, refit
from mvpipe.stats.confusion import Confusion, Rates
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.discriminant import Discriminant
from mvpipe.stats.jackknife import leave_one_out
from mvpipe.stats.labels import Labels
from mvpipe.stats.passes import block_rows, merge, summarise
from mvpipe.stats.rows import Floats, Rows
from mvpipe.stats.study import Study
from mvpipe.stats.training import Training


@dataclass(frozen=True)
class Errors:
    """How held-out rows were classified. `classes` are those that the model could fit.

    confusion: rows by true class (first axis) and predicted class (second).
    undecided: rows without which their class could not be fitted; they count as errors.
    """

    classes: Labels
    confusion: Floats
    undecided: Floats
    rates: Rates

    @property
    def class_errors(self) -> Floats:
        return self.rates.errors.value

    @property
    def error(self) -> float:
        """Σ prior × risk over the classes, under the costs and weights."""
        return self.rates.overall

    def summary(self) -> str:
        counts = {f"as {name}": n for name, n in zip(self.classes, self.confusion.T, strict=True)}
        if self.undecided.any():
            counts["undecided"] = self.undecided
        low, high = self.rates.errors.bounds()
        errors = {"error": self.class_errors, "95% from": low, "to": high}
        by_class = table("True class", self.classes, counts | errors)
        return f"{by_class}\n\nOverall: {self.error:.5g}"


@dataclass(frozen=True)
class Jackknife(Errors):
    """log_posterior: (n, classes) under the fit without each row; NaN where there is none."""

    log_posterior: Floats


@dataclass(frozen=True)
class Bootstrap(BootstrapRates):
    classes: Labels

    def summary(self) -> str:
        rates = {"out of bag": self.out_of_bag, ".632": self.rates_632, ".632+": self.rates_632plus}
        overall = self.error_out_of_bag, self.error_632, self.error_632plus
        columns = {
            name: [*rate.errors.value, total]
            for (name, rate), total in zip(rates.items(), overall, strict=True)
        }
        errors = table("Errors", [*self.classes, "overall"], columns)
        return f"{self.replicates} replicates, {self.singular} of them singular\n\n{errors}"


def jackknife(estimator: Classifier, X: Any, y: Any, sample_weight: Any = None) -> Jackknife:
    """The result of leaving out each row in turn, exactly, at the cost of scoring the rows once."""
    fitted = _copy(estimator, closed_form=True)
    data = fitted._fit(X, y, sample_weight)
    model = fitted.model_
    moments, classes = data.moments[model.kept], len(model.kept)
    log_posterior = np.empty((classes, len(data.rows)))

    def judge(rows: Rows) -> Confusion:
        rows = model.view(rows)
        measures = model.normals.measure(rows)
        scores, known = leave_one_out(model.normals, moments, fitted.covariance, rows, measures)
        decision, unknown = model.decide(scores), np.flatnonzero(~known)
        decision.choice[unknown], decision.log_posterior[:, unknown] = -1, np.nan
        start = rows.position[0]
        log_posterior[:, start : start + len(rows)] = decision.log_posterior
        return Confusion.of(rows, decision.choice, classes)

    confusion = summarise(judge, data.rows.blocks(_block_rows(model)))
    return Jackknife(*_errors(fitted, confusion), log_posterior.T)


def bootstrap(
    estimator: Classifier,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    replicates: int = 200,
    seed: int = 0,
) -> Bootstrap:
    """Out-of-bag, .632 and .632+ error rates, from Poisson multipliers on the rows."""
    fitted = _copy(estimator, closed_form=True)
    data = fitted._fit(X, y, sample_weight)
    model, plan = fitted.model_, Resampling(data.moments.mean, replicates, seed)
    multipliers, regular = plan.multipliers, np.ones(replicates, bool)

    def out_of_bag(chunk: range) -> Floats:
        sums = summarise(partial(plan.sums, chunk=chunk), data.rows.blocks(plan.block_rows))
        regular[chunk], ensemble = refit(model, plan.moments(sums), fitted.covariance)
        test = OutOfBag(model, ensemble, multipliers, chunk, regular)
        return summarise(test.tally, data.rows.blocks(plan.block_rows))

    # One chunk of refits is held at a time, so the later ones are presumed regular, as in any
    # large catalog they are. Otherwise a second round knows better.
    tally = merge(map(out_of_bag, plan.chunks))
    if not regular[plan.chunks[0].stop :].all():
        tally = merge(map(out_of_bag, plan.chunks))
    if not regular.any():
        raise NotEstimableError("No bootstrap replicate could be fitted. Use mvpipe.jackknife.")
    rates = BootstrapRates.of(model, _apparent(model, data), tally, regular)
    return Bootstrap(**vars(rates), classes=fitted.classes_[model.kept])


def cross_validate(
    estimator: Classifier,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    uncertainties: Any = None,
    *,
    seed: int = 0,
) -> Errors:
    """Stratified 10-fold errors. Each fold selects, shrinks, trims and deconvolves for itself."""
    fitted = _copy(estimator, closed_form=False)
    data = fitted._fit(X, y, sample_weight, uncertainties)
    training = Training.of(data, seed, robust=fitted.robust)
    study = Study.of(fitted._recipe(), training, None, (fitted.kind,))
    confusion = data.summarise(
        lambda rows: study.examine(rows).assessment.confusions[fitted.kind, "tenfold"]
    )
    return Errors(*_errors(fitted, confusion.among(fitted.model_.kept)))


def _copy(estimator: Classifier, *, closed_form: bool) -> Classifier:
    if not isinstance(estimator, Classifier):
        raise MvpipeError(
            "The estimator must be mvpipe.LDA() or mvpipe.QDA(). For any other, and for pipelines, "
            "use sklearn.model_selection."
        )
    if closed_form and (options := refitted_steps(estimator)):
        raise MvpipeError(
            f"With {options[0]}, the jackknife and the bootstrap have no closed form. Use "
            "mvpipe.cross_validate, which repeats that step inside each fold."
        )
    return copy(estimator)


def _errors(fitted: Classifier, confusion: Confusion) -> tuple[Labels, Floats, Floats, Rates]:
    model = fitted.model_
    rates = confusion.rates(model.priors, model.costs)
    return fitted.classes_[model.kept], confusion.matrix, confusion.undecided, rates


def _apparent(model: Discriminant, data: Dataset) -> Confusion:
    def judge(rows: Rows) -> Confusion:
        return Confusion.of(model.view(rows), model.judge(rows).choice, len(model.kept))

    return summarise(judge, data.rows.blocks(_block_rows(model)))


def _block_rows(model: Discriminant) -> int:
    return block_rows(max(model.normals.means.shape))
