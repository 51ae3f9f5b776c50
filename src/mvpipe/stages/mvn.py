"""The chapter on each class's normal fit, how well it holds, and how the classes differ."""

from collections.abc import Sequence
from dataclasses import astuple
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from mvpipe import figures
from mvpipe.catalog.features import Features
from mvpipe.catalog.names import resolve
from mvpipe.errors import listing
from mvpipe.stages import store
from mvpipe.stages.chapter import Page, writing
from mvpipe.stages.display import Display
from mvpipe.stages.phrases import number, p_value, quoted
from mvpipe.stats import mardia, significance
from mvpipe.stats.covariance import dependent_features, is_regular, regress_each, variances
from mvpipe.stats.exploration import chi_square_quantiles
from mvpipe.stats.gaussian import Gaussian
from mvpipe.stats.groups import members
from mvpipe.stats.moments import Divisor
from mvpipe.stats.rows import Floats, Rows
from mvpipe.stats.significance import FTest
from mvpipe.stats.typicality import Shells

F_COLUMNS = ("F", "df1", "df2", "p")


def describe(
    *,
    manifest: Path,
    population: Path,
    surveys: Sequence[Path],
    covariance: Divisor,
    null_mean: dict[str, float],
    formats: list[str],
    chapter: Path,
) -> None:
    show = Display(manifest, population)
    shells = Shells.of(show.moments, np.arange(len(show.features)))
    with writing(chapter, "mvn", "Multivariate normal fits", formats) as page:
        page.summary.update(means=show.moments.mean, manova=None)
        _fits(page, show, covariance)
        if null_mean:
            _null_mean(page, show, null_mean)
        if shells and len(show.features) > 1:
            _regressions(page, show, shells)
        if shells:
            _normality(page, show, shells, store.gather(surveys).shape)
        if len(show.classes) > 1:
            _features(page, show)
            with page.unless_not_estimable("Tests of equal means"):
                _means(page, show)
            with page.unless_not_estimable("Box's M"):
                _covariances(page, show, shells)


def _fits(page: Page, show: Display, divisor: Divisor) -> None:
    moments, classes, features = show.moments, show.classes, show.features
    covariances = np.where(moments.count[:, None, None] > 1, moments.covariance(divisor), np.nan)
    spreads = np.sqrt(np.where(variances(covariances) >= 0, variances(covariances), np.nan))
    page.matrix("means", "The mean of each class.", ["class", *features], classes, moments.mean)
    page.matrix("spreads", "Standard deviations.", ["class", *features], classes, spreads)
    if len(classes) > 1 and moments.count.sum() > len(classes):
        classes = (*classes, "(pooled)")
        covariances = np.concatenate([covariances, moments.pooled_covariance(divisor)[None]])
    page.matrix(
        "covariances",
        f"Covariance matrices, with the {divisor} divisor.",
        ["class", "feature", *features],
        product(classes, features),
        covariances.reshape(-1, len(features)),
    )
    pooled = moments.pooled_covariance()
    if is_regular(pooled) and (dependent := dependent_features(pooled, features)):
        page.note(
            f"{listing(dependent)} are nearly dependent, so their coefficients mean little one "
            "by one. Consider dropping one of them."
        )
    if len(features) > 1:
        order, rows = show.order, show.rows

        def outlines(across: int, up: int) -> dict[int, list[Floats]]:
            pair = order[[across, up]]
            fits = (
                (k, covariances[k][np.ix_(pair, pair)]) for k in np.flatnonzero(moments.count > 2)
            )
            normals = {int(k): Gaussian(moments.mean[k, pair], c) for k, c in fits if is_regular(c)}
            return {k: [n.ellipse(level) for level in (0.68, 0.95)] for k, n in normals.items()}

        page.figure(
            "ellipses",
            "The fitted normals over the data. The solid and dashed ellipses would hold 68% and "
            f"95% of a normal class.{show.sampling}",
            figures.scatter_matrix(
                rows.x[:, order],
                rows.label,
                show.axes(order),
                show.palette,
                outlines=outlines,
                most=4,
            ),
        )


def _null_mean(page: Page, show: Display, null_mean: dict[str, float]) -> None:
    values = {resolve(name, show.features, "null_mean"): value for name, value in null_mean.items()}
    columns = np.flatnonzero(np.isin(show.features, list(values)))
    names, rows = show.names(columns), []
    point = pl.DataFrame({name: [float(values.get(name, 0))] for name in show.features})
    mean = Features(show.features, angles=show.catalog.features.angles).values(point)[0, columns]
    for k, name in enumerate(show.classes):
        with page.unless_not_estimable(f"The one-sample test of {quoted(name)}"):
            test = significance.one_sample(show.moments[k].select(columns), mean, names)
            rows.append([name, *_cells(test)])
    stated = ", ".join(f"{name} = {value:g}" for name, value in values.items())
    caption = f"Hotelling's test that each class has the mean {stated}."
    page.table("one_sample", caption, ["class", "T²", *F_COLUMNS], rows)


def _regressions(page: Page, show: Display, shells: Shells) -> None:
    normals, features = shells.normals, show.features
    slopes, residuals = regress_each(normals.whiteners)
    intercepts = normals.means - (slopes @ normals.means[..., None])[..., 0]
    explained = 1 - residuals / variances(normals.covariances)
    slopes[:, np.eye(len(features), dtype=bool)] = np.nan
    page.matrix(
        "regressions",
        "Each feature given all the others, within a class: it is normal about the intercept plus "
        "the others times their slopes, with the spread shown. R² is the share of its variance "
        "that they explain.",
        ["class", "feature", "R²", "spread", "intercept", *features],
        product([show.classes[k] for k in shells.kept], features),
        np.dstack([explained, np.sqrt(residuals), intercepts, slopes]).reshape(
            -1, 3 + len(features)
        ),
    )


def _normality(page: Page, show: Display, shells: Shells, shape: mardia.Shape | None) -> None:
    rows, p = shells.view(show.rows), len(show.features)
    distances = shells.measure(Rows.unlabelled(rows.x)).distance_squared
    quantiles = {
        int(shells.kept[k]): chi_square_quantiles(distances[k, index], rows.weights[index], p)
        for k, index in members(rows.label, len(shells.kept))
    }
    page.figure(
        "chi_square_qq",
        "Squared distances of the rows from their own class's centre, against those of a normal "
        "class. Points above the line at the right are tails heavier than the fit expects."
        + show.sampling,
        figures.qq_plots(quantiles, show.palette),
    )
    if shape is None:
        page.note(
            f"Mardia's tests are left out: they take at most {mardia.MOST_FEATURES} features."
        )
        return
    tests = dict(zip(shells.kept.tolist(), shape.tests(shells, show.moments), strict=True))
    page.table(
        "mardia",
        f"Mardia's tests of normality, on all rows. A normal class has a skewness near 0 and a "
        f"kurtosis near {p * (p + 2)}. In a large class even a harmless departure has a small p.",
        ["class", "skewness b₁", "χ²", "df", "p", "kurtosis b₂", "z", "p of kurtosis"],
        (
            [
                show.classes[k],
                *astuple(t.skewness),
                t.skewness.p,
                t.kurtosis,
                t.kurtosis_z,
                t.kurtosis_p,
            ]
            for k, t in tests.items()
        ),
    )
    own = tests.get(show.catalog.target)
    if own and own.kurtosis_p < 1e-3 and own.kurtosis > 1.1 * p * (p + 2):
        page.distrust(
            f"The class {show.target} has heavier tails than a normal distribution "
            f"(Mardia's kurtosis is {number(own.kurtosis)}, against {p * (p + 2)}), so take its "
            + (
                "posteriors and typicalities as rough. The error rates do not assume normality."
                if len(show.classes) > 1
                else "typicalities as rough, and expect many outliers."
            )
        )


def _features(page: Page, show: Display) -> None:
    tests = zip(show.features, significance.per_feature(show.moments), strict=True)
    page.table(
        "feature_tests",
        "Whether the class means differ in each feature alone. The larger F, the more they do.",
        ["feature", "Wilks' Λ", *F_COLUMNS],
        ([name, *(_cells(test) if test else [None] * 5)] for name, test in tests),
    )


def _means(page: Page, show: Display) -> None:
    moments, classes, features = show.moments, show.classes, show.features
    tests = significance.manova(moments, features)
    wilks = tests.wilks
    page.summary["manova"] = {"wilks": wilks.statistic, "f": wilks.f, "df": wilks.df, "p": wilks.p}
    verdict = "differ" if wilks.p < 0.05 else "do not differ by more than chance allows"
    page.say(
        f"The class means {verdict}: Wilks' Λ is {number(wilks.statistic)}, {p_value(wilks.p)}."
    )
    named = {
        "Wilks' Λ": wilks,
        "Pillai's trace": tests.pillai,
        "Hotelling–Lawley trace": tests.hotelling_lawley,
        "Roy's largest root": tests.roy,
    }
    page.table(
        "manova",
        "Tests that all classes have the same mean. Roy's F is an upper bound.",
        ["test", "statistic", *F_COLUMNS],
        ([name, *_cells(test)] for name, test in named.items()),
    )
    distances = significance.centre_distances(moments.effective(), features)
    page.table(
        "class_pairs",
        "Each pair of classes: the squared distance between their centres under the pooled "
        "covariance, and Hotelling's test that it is zero.",
        ["class", "other class", "D²", "T²", *F_COLUMNS],
        (
            [classes[j], classes[k], distances[j, k], *_cells(test)]
            for (j, k), test in significance.pairwise(moments, features).items()
        ),
    )
    if len(classes) > 2:
        page.figure(
            "centre_distances",
            "Distances between the centres, in pooled standard deviations. Two classes less than "
            "about 3 apart overlap enough to be confused.",
            figures.distance_map(np.sqrt(distances), show.palette),
        )


def _covariances(page: Page, show: Display, shells: Shells | None) -> None:
    kept = shells.kept if shells else np.zeros(0, int)
    classes = [show.classes[k] for k in kept]
    test = significance.box_m(show.moments[kept], classes, show.features)
    among = "" if len(kept) == len(show.classes) else f", among {listing(classes)}"
    page.table(
        "box_m",
        f"Box's test that the classes share one covariance, as LDA assumes{among}. Heavy tails "
        "alone can fail it, so let the error rates choose between LDA and QDA.",
        ["M", "χ²", "df", "p"],
        [[test.statistic, test.chi_square, test.df, test.p]],
    )
    page.summary["box_m"] = {"chi_square": test.chi_square, "df": test.df, "p": test.p}


def _cells(test: FTest) -> list[float]:
    return [test.statistic, test.f, *test.df, test.p]
