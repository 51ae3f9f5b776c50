"""The part of the selection chapter on plain cuts, which a discriminant should beat."""

from collections.abc import Sequence

import numpy as np

from mvpipe.stages.chapter import Page
from mvpipe.stages.display import Display
from mvpipe.stages.phrases import level, percent
from mvpipe.stats.boxes import Baseline, Baselines, Box
from mvpipe.stats.curves import Curve, Goal
from mvpipe.stats.sample import draw, share_out, weighted_to
from mvpipe.stats.study import Study

Wish = tuple[Goal, float]


def describe(
    page: Page, show: Display, study: Study, curves: dict[str, Curve], wishes: list[Wish]
) -> dict[tuple[str, Wish], Baseline]:
    whole, counts = show.population, np.array(show.catalog.counts)
    sample = draw(
        whole.sample, share_out(min(60_000, 2**20 // len(show.features)), counts), whole.seed
    )
    search = Baselines(weighted_to(sample, study.recipe.priors), show.catalog.target, whole.seed)
    found = {
        (name, wish): method(*wish)
        for wish in wishes
        for name, method in (("window", search.window), ("box", search.box))
    }
    shares = ["efficiency", "purity", "pur. low", "pur. high"]
    page.table(
        "baselines",
        "What plain cuts achieve, for a discriminant to beat: the best window on one feature, and "
        f"a box of cuts on all. They are tuned on half of {len(sample):,} rows and tested on the "
        "other half, so they can miss the goal; the cuts shown are tuned on both. Purity has its "
        "95% interval.",
        ["goal", "baseline", *shares, "cuts"],
        (
            [f"{goal} {level(wanted)}", name]
            + (
                [b.efficiency, b.purity, *b.purity_interval, _sides(b.box, show.features)]
                if b
                else [*[None] * len(shares), "out of reach"]
            )
            for (name, (goal, wanted)), b in found.items()
        ),
        percent=shares,
    )
    reached = {key: baseline for key, baseline in found.items() if baseline and baseline.purity > 0}
    _tell_of_a_win(page, show.target, list(reached.values()), curves)
    return reached


def _tell_of_a_win(
    page: Page, target: str, tried: list[Baseline], curves: dict[str, Curve]
) -> None:
    """A baseline wins if no discriminant could be as pure while it keeps as much of the target."""
    for baseline in sorted(tried, key=lambda b: -b.efficiency * b.purity):
        points = (curve.cut_for("efficiency", baseline.efficiency) for curve in curves.values())
        rival = max(filter(None, points), key=lambda point: point.purity, default=None)
        if rival and baseline.purity_interval[0] > rival.purity_interval[1]:
            page.find(
                f"Plain cuts on the features beat every discriminant: they keep "
                f"{percent(baseline.efficiency)} of {target} at a purity of "
                f"{percent(baseline.purity)}, against {percent(rival.purity)}."
            )
            return


def _sides(box: Box, features: Sequence[str]) -> str:
    sides = [
        f"{low:.6g} ≤ " * bool(low > -np.inf) + name + f" < {high:.6g}" * bool(high < np.inf)
        for name, low, high in zip(features, box.low, box.high, strict=True)
        if low > -np.inf or high < np.inf
    ]
    return ", ".join(sides) or "none"
