"""Labelled rows that look wrongly labelled, or unlike their class, to fits that left them out."""

from dataclasses import dataclass

import numpy as np

from mvpipe.stats.rows import Flags, Floats, Ints, Rows
from mvpipe.stats.study import Examination, Trial

MISLABELLED_POSTERIOR = 0.01
ATYPICAL_TYPICALITY = 0.001


@dataclass(frozen=True)
class Suspects:
    """A value for every row; NaN or -1 where the row was not fitted or could not be judged.

    posterior, typicality: held out, for the row's own class. choice: the class that it is given.
    """

    posterior: Floats
    choice: Ints
    typicality: Floats

    @property
    def mislabelled(self) -> Flags:
        return self.posterior < MISLABELLED_POSTERIOR

    @property
    def atypical(self) -> Flags:
        return self.typicality < ATYPICAL_TYPICALITY


def suspects(examination: Examination, rows: Rows) -> Suspects:
    """Judge each row of an examined block by QDA, or by LDA where QDA cannot."""
    blank, trials = Trial.blank(len(rows)), examination.trials
    qda, lda = trials.get("qda", blank), trials.get("lda", blank)
    judged = qda.choice >= 0
    own, choice = np.where(judged, qda.own, lda.own), np.where(judged, qda.choice, lda.choice)
    return Suspects(np.exp(own), choice, examination.typicality)
