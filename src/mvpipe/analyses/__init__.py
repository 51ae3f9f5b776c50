"""The workflow's analyses as functions of arrays or data frames."""

from mvpipe.analyses.cuts import selection
from mvpipe.analyses.features import canonical, stepwise
from mvpipe.analyses.hypotheses import box_m, feature_f, hotelling, manova, mardia, pairwise_f
from mvpipe.analyses.membership import halo, suspects
from mvpipe.analyses.rivals import compare

__all__ = [
    "box_m",
    "canonical",
    "compare",
    "feature_f",
    "halo",
    "hotelling",
    "manova",
    "mardia",
    "pairwise_f",
    "selection",
    "stepwise",
    "suspects",
]
