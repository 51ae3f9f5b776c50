"""The chapter on the halo, and halo.csv."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from mvpipe import figures
from mvpipe.catalog.parts import scan_part
from mvpipe.errors import NotEstimableError, listing
from mvpipe.stages import store
from mvpipe.stages.chapter import Page, writing
from mvpipe.stages.display import Display
from mvpipe.stages.halo_search import CANDIDATE, MEMBER, OTHER, Find, check_columns
from mvpipe.stages.phrases import count, level, percent, quoted
from mvpipe.stages.tables import write_frames
from mvpipe.stats.halo import RULES, HaloRules, Rule
from mvpipe.stats.pca import Components
from mvpipe.stats.rows import Floats, Ints, Rows

# Candidates are sorted in runs of about this many cells, so that any number of them fit in memory.
SORTED_CELLS = 2**24
LISTED = 20


def describe(
    *,
    manifest: Path,
    population: Path,
    study: Path,
    candidates: Sequence[Path],
    finds: Sequence[Path],
    halo: dict[str, Any],
    formats: list[str],
    table: Path,
    chapter: Path,
) -> None:
    show, rule = Display(manifest, population), halo["rule"]
    catalog, target = show.catalog, show.target
    made = store.load(study)
    rules = HaloRules(made.fits, made.recipe, catalog.target, halo["level"])
    found: Find = store.gather(finds)
    rows = pl.concat([scan_part(path) for path in candidates])
    own = len({catalog.id, *show.features})
    runs = _nearest_first(rows, own)
    nearest = next(runs)
    write_frames(chain([nearest], runs), table)
    with writing(chapter, "halo", f"The halo of {target}", formats) as page:
        page.summary["halo"] = {"rule": rule, "count": None}
        if not found.outside:
            page.chapter.notes.append("There is no halo, as every row is in the target class.")
            return
        try:
            rules.model(rule)
        except NotEstimableError as error:
            page.note(f"There is no halo. {error}")
            page.distrust(page.chapter.notes[-1])
            return
        flags = pl.nth(-1) >= 0.9, pl.nth(own + 2) < len(made.fits.columns)
        stable, incomplete = rows.select(flag.sum() for flag in flags).collect().row(0)
        _count(page, show, rules, rule, found, stable, incomplete)
        if found.picked[rule]:
            _list(page, show, nearest.head(LISTED))
            _portray(page, show, found.portrait.rows)
            _check(page, show, found.portrait.rows)


def _nearest_first(rows: pl.LazyFrame, own: int) -> Iterator[pl.DataFrame]:
    """One or more runs. Complete rows come first, as a distance in fewer features is shorter."""
    if not rows.select(pl.len()).collect().item():
        yield rows.collect()
        return
    distance, used = pl.nth(own), pl.nth(own + 2)
    run = max(SORTED_CELLS // len(rows.collect_schema()), 1)
    step = max(run // 1000, 1)
    for features in rows.select(used.unique().sort(descending=True)).collect().to_series():
        alike = rows.filter(used == features)
        some = alike.select(distance).gather_every(step).collect().to_series().sort()
        edges = some[run // step :: run // step].unique().sort()
        for low, high in pairwise([-np.inf, *edges.filter(edges > some[0]), np.inf]):
            inside = distance.is_between(low, high, closed="left")
            yield alike.filter(inside).collect().sort(distance, maintain_order=True)


def _count(
    page: Page,
    show: Display,
    rules: HaloRules,
    rule: Rule,
    found: Find,
    stable: int,
    incomplete: int,
) -> None:
    target, picked = show.target, found.picked[rule]
    shells = rules.fits.shells
    rivals = [k for k in (shells.kept if shells else ()) if k != rules.target]
    meanings = {
        "shell": f"lie within the {level(rules.level)} shell of {target}"
        + ", where it is denser than any other class" * bool(rivals),
        "lda": f"are given to {target} by LDA",
        "qda": f"are given to {target} by QDA",
        "nearer": f"have {target} as the nearest centre, under the pooled covariance",
    }
    fields = {"rule": rule, "count": picked, "level": rules.level, "rules": found.picked}
    fields["incomplete"] = incomplete
    text = (
        f"The halo holds {count(picked)}, or {percent(picked / found.outside)} of the "
        f"{found.outside:,} outside {target}: those that {meanings[rule]}."
    )
    if not picked:
        text = f"The halo is empty: none of the {found.outside:,} other rows {meanings[rule]}."
    absent = [quoted(c) for k, c in enumerate(show.classes) if k not in (rules.target, *rivals)]
    if rule == "shell" and absent:
        page.distrust(
            f"The halo's shell rule cannot weigh rows against {listing(absent)}, for want of a "
            "regular covariance, so it may take in rows that belong there."
        )
    if found.sideband:
        around = fields["expected_from_sideband"] = found.sideband.expected
        chance = 0.0
        if rivals:
            counts, seed = np.array(show.catalog.counts), show.population.seed
            chance = rules.expected_by_chance(counts, seed, outside=found.outside)
            fields["expected_by_chance"] = chance
            shown = f"{chance:,.{int(chance < 10)}f}"
            text += f" If normal, the other classes would put {shown} there by chance."
        if round(around) > chance:
            text += (
                " The rows just outside the shell suggest a background of "
                f"{count(round(around), 'complete row' if incomplete else 'row')}."
            )
        if picked > incomplete and max(around, chance) > (picked - incomplete) / 2:
            page.distrust(
                "Chance can account for most of the halo, so being in it is weak evidence that a "
                f"row belongs to {target}."
            )
    if incomplete:
        text += f" Gaps left {incomplete:,} of its rows to be judged on fewer features."
    if incomplete > picked / 2:
        page.distrust(
            "Most of the halo's rows lack features, and fewer features let in far more rows by "
            "chance. halo.csv lists them last; features_used tells them apart."
        )
    if picked and found.refitted[0]:
        fields["stable"] = stable
        text += (
            f" Of the halo's rows, {stable:,} {'is' if stable == 1 else 'are'} picked again in at "
            f"least 90% of {found.refitted[0]} bootstrap refits."
        )
    if picked > found.outside / 5:
        page.distrust(
            f"The halo takes in {percent(picked / found.outside)} of the other rows. It is the "
            "overlap of the classes, and not a list of likely members."
        )
    page.summary["halo"] = fields
    page.find(text)
    page.say(f"{text} They are in halo.csv, nearest first.")
    page.table(
        "halo_rules",
        f"How many rows each rule picks. This analysis uses {rule}.",
        ["rule", "rows outside the target that", "rows", "share"],
        (
            [
                name,
                meanings[name],
                *(
                    [n, n / found.outside]
                    if (n := found.picked.get(name)) is not None
                    else [None, None]
                ),
            ]
            for name in RULES
        ),
        percent=["share"],
    )


def _list(page: Page, show: Display, nearest: pl.DataFrame) -> None:
    own = len({show.catalog.id, *show.features})
    typicality = f"typicality_{show.classes[show.catalog.target]}"
    names = [*nearest.columns[: min(own, 5)], *nearest.columns[own : own + 2]]
    names += nearest.columns[own + 2 : own + 3] * bool(show.catalog.rows.incomplete)
    names += [name for name in (typicality, nearest.columns[-1]) if name in nearest.columns[own:]]
    page.table(
        "halo_nearest",
        "The nearest candidates. The bootstrap share is that of the replicates whose own fit would "
        "also pick the row.",
        names,
        zip(*(nearest[name] for name in names), strict=True),
        percent=[names[-1]],
        plain=[show.catalog.id],
        p_values=[],
    )


def _labels(show: Display, rows: Rows) -> Ints:
    return np.array([show.catalog.target, figures.HALO, figures.REST])[rows.label]


def _portray(page: Page, show: Display, portrait: Rows) -> None:
    """Members against candidates, with the other rows that fall among them as a background."""
    p, order = len(show.features), show.order
    rows = portrait.select(np.arange(p))
    complete = np.asarray(np.isfinite(rows.x).all(axis=1))
    if not complete[rows.label == CANDIDATE].all():
        page.say("The figures of the features leave out the candidates that lack one.")
    rows = rows.where(complete)
    close = rows.where(rows.label != OTHER)
    label = _labels(show, close)
    page.figure(
        "halo_scatter",
        "Members and halo in each pair of features. Candidates that share the members' clump in "
        "every panel are the likeliest.",
        figures.scatter_matrix(close.x[:, order], label, show.axes(order), show.palette, most=4),
    )
    if p == 1:
        return
    with page.unless_not_estimable("The halo's principal components"):
        own = Components.of(show.moments[show.catalog.target], scale=True)
        every = Components.of(show.moments.total(), scale=True)
        panels = [
            figures.Panel(
                every.transform(rows.x, 2),
                _labels(show, rows),
                ["PC1", "PC2"],
                "Components of all rows",
            ),
            figures.Panel(
                own.transform(close.x, 2), label, ["PC1", "PC2"], "Components of the members"
            ),
        ]
        page.figure(
            "halo_components",
            "Members and halo on principal components: among the other rows, and close up along "
            "the directions in which the members themselves spread most.",
            figures.scatter_panels(panels, show.palette),
        )
    page.figure(
        "halo_andrews_curves",
        "Andrews curves of members and halo. A candidate whose curve leaves the members' band "
        "anywhere differs from them in some combination of features.",
        show.andrews_curves(close.x, label),
    )
    page.figure(
        "halo_parallel_coordinates",
        "Members and halo across the standardised features. This shows in which feature a "
        "candidate strays.",
        show.parallel_coordinates(close.x, label),
    )


def _check(page: Page, show: Display, portrait: Rows) -> None:
    """Whether the halo resembles the members in columns that had no part in choosing it."""
    names, values = check_columns(show.catalog), portrait.x[:, len(show.features) :].T
    checks: list[list[Any]] = []
    for name, column in zip(names, values, strict=True):
        groups = [
            column[(portrait.label == g) & ~np.isnan(column)] for g in (MEMBER, CANDIDATE, OTHER)
        ]
        if all(map(len, groups)):
            low, high = np.quantile(groups[0], [0.025, 0.975])
            within = [_within(group, low, high) for group in groups[1:]]
            checks.append([name, *map(np.median, groups), low, high, *within])
    if not checks:
        return
    checks.sort(key=lambda check: check[-1])
    shares = ["halo within", "other rows within"]
    page.table(
        "halo_checks",
        "An independent check, on columns that were not features: medians, the range that holds "
        "95% of the members, and the share of the halo and of the other rows in it. A true halo "
        "resembles the members more than the other rows do.",
        ["column", "members' median", "halo's", "others'", "members from", "to", *shares],
        checks,
        percent=shares,
    )
    panels = [
        figures.Panel(
            values[names.index(name)][:, None], _labels(show, portrait), [show.axis(name)]
        )
        for name, *_ in checks
    ]
    page.figure(
        "halo_checks",
        "Members, halo and other rows in columns that were not features, from the one that sets "
        "the members apart best.",
        figures.scatter_panels(panels, show.palette, most=6),
    )


def _within(values: Floats, low: float, high: float) -> float:
    return float(((values >= low) & (values <= high)).mean())
