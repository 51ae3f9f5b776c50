"""Arrays in, figures out. Each function returns a Plot: a Figure and a note for its caption.

Where features do not all fit, the first are shown, so pass the most telling first.
"""

from mvpipe.figures.charts import (
    Mark,
    Rates,
    TradeOff,
    error_rates,
    ranking_bars,
    scree,
    stepwise_history,
    trade_offs,
)
from mvpipe.figures.distributions import (
    Scores,
    andrews_curves,
    histograms,
    parallel_coordinates,
    qq_plots,
    score_distributions,
)
from mvpipe.figures.heatmaps import confusion_maps, correlation_maps, distance_map
from mvpipe.figures.palette import HALO, REST, UNLABELLED, Palette
from mvpipe.figures.scales import bulk
from mvpipe.figures.scatter import Panel, scatter_matrix, scatter_panels
from mvpipe.figures.sheet import Plot, render

__all__ = [
    "HALO",
    "REST",
    "UNLABELLED",
    "Mark",
    "Palette",
    "Panel",
    "Plot",
    "Rates",
    "Scores",
    "TradeOff",
    "andrews_curves",
    "bulk",
    "confusion_maps",
    "correlation_maps",
    "distance_map",
    "error_rates",
    "histograms",
    "parallel_coordinates",
    "qq_plots",
    "ranking_bars",
    "render",
    "scatter_matrix",
    "scatter_panels",
    "score_distributions",
    "scree",
    "stepwise_history",
    "trade_offs",
]
