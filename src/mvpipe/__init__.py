"""Discriminant analysis from a raw catalog to a reproducible report.

Each name is imported when it is first used, as every job of the workflow imports this package.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "analyses": "box_m canonical compare feature_f halo hotelling manova mardia pairwise_f "
    "selection stepwise suspects",
    "catalog.inspection": "inspect_catalog",
    "catalog.reading": "read_catalog",
    "errors": "MvpipeError NotEstimableError",
    "estimators": "LDA QDA Fisher PCA bootstrap cross_validate jackknife",
    "model": "load_model",
    "stats.decision": "bayes",
    "stats.gaussian": "Gaussian",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
