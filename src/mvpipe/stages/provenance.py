"""The chapters that close the report: methods fit for a paper, and how to repeat the run."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import yaml

from mvpipe.catalog.manifest import Manifest
from mvpipe.errors import listing
from mvpipe.report import Code
from mvpipe.stages.chapter import Page
from mvpipe.stages.phrases import count, level, quoted
from mvpipe.stats import robust
from mvpipe.stats.sample import sample_size
from mvpipe.stats.study import Study

PACKAGES = (
    "mvpipe snakemake numpy scipy polars pyarrow pandera matplotlib scikit-learn astropy uproot"
)


def methods(
    page: Page, catalog: Manifest, study: Study, settings: dict[str, Any], summary: dict[str, Any]
) -> None:
    sentences = (
        *_fitting(catalog, study, settings),
        *_testing(study, settings, summary),
        *_searching(catalog, settings, summary),
    )
    page.say(" ".join(sentences))
    unbiased = settings["covariance"] == "unbiased"
    conventions = {
        "Covariance divisor": "n − 1 for a class and n − K pooled"
        if unbiased
        else "n, for a class and pooled",
        "Pooling": "by class size, whatever the priors",
        "Decision": "least expected cost under the posterior; ties go to the first class",
        "Distances": "D² and distance_squared are squared Mahalanobis distances",
        "Resampling": "priors held fixed; a row that its class cannot do without is an error",
        "Overall rates": "the sum over classes of the prior times the class's mean loss",
        "Intervals": "95%, Clopper–Pearson, on the effective number of rows",
        "Typicality": "the F tail of D² n(n − p)/(p(n² − 1)), with the unbiased covariance",
        "Fisher's F": "(Σ target + Σ rest)⁻¹(μ target − μ rest), zero midway between the means",
        "Axes": "principal and canonical axes have their largest loading positive",
    }
    if catalog.weight:
        conventions["Weights"] = (
            "Σw stands for n, and Σw − Σw²/Σw for n − 1; tests count and pool each class by its "
            "effective size (Σw)²/Σw²"
        )
    page.table("conventions", "The conventions used.", ["topic", "rule"], conventions.items())


def provenance(
    page: Page, catalog: Manifest, name: str, settings: dict[str, Any], command: str
) -> None:
    page.say(f"This command repeats the run, whose seed is {settings['seed']}:")
    page.chapter.blocks.append(Code(command))
    page.table(
        "inputs",
        "The files that were read.",
        ["file", "format", "bytes", "checksum"],
        ([file.path, file.format, file.size, file.checksum] for file in catalog.inputs),
    )
    versions = [f"{package} {version(package)}" for package in PACKAGES.split()]
    page.say(
        f"It ran on Python {platform.python_version()} with {', '.join(versions)}, and these "
        "settings:"
    )
    resolved = settings | {
        "features": list(catalog.features.names),
        "target": catalog.classes[catalog.target],
    }
    text = yaml.safe_dump(
        {"analyses": {name: resolved}}, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    page.chapter.blocks.append(Code(text))


def _fitting(catalog: Manifest, study: Study, settings: dict[str, Any]) -> Iterator[str]:
    features, classes, recipe = catalog.features, len(catalog.classes), study.recipe
    divisor = "unbiased" if recipe.covariance == "unbiased" else "maximum-likelihood"
    yield (
        f"We analysed {count(catalog.rows.fitted)} in {count(classes, 'class', 'classes')} on "
        f"{count(len(features.names), 'feature')} ({listing(features.names, 12)}) with mvpipe "
        f"{version('mvpipe')}, modelling each class as a multivariate normal distribution with "
        f"{divisor} covariance."
    )
    if features.derive:
        yield f"We derived {listing((f'{n} as {e}' for n, e in features.derive.items()), 12)}."
    if catalog.where:
        yield f"Only rows where {catalog.where} were used."
    for name, angle in features.angles.items():
        yield f"The angle {name} was taken from {angle.cut:g} to {angle.cut + angle.period:g}."
    if catalog.weight:
        yield f"Rows were weighted by {catalog.weight}."
    if catalog.rows.incomplete:
        yield (
            f"We left {count(catalog.rows.incomplete)} with missing values out of the fits, and "
            "scored them on the marginal distribution of the features present."
        )
    if settings["robust"]:
        yield (
            f"Outliers beyond the {level(robust.LEVEL)} shell of a core found by the minimum "
            "covariance determinant were left out of each class, with a consistency correction."
        )
    if features.uncertainties:
        size = sample_size(classes, len(features.names), noisy=True)
        yield (
            "Each class's covariance was deconvolved from the measurement errors (Bovy, Hogg and "
            f"Roweis 2011), on a seeded sample of at most {size:,} rows a class, and each row was "
            "scored under the sum of that and its own error covariance."
        )
    if recipe.shrinkage:
        amount = "the OAS estimate" if recipe.shrinkage == "auto" else level(recipe.shrinkage)
        yield f"Correlations were shrunk toward zero by {amount}."
    if recipe.stepwise and classes > 1:
        yield (
            "Features were selected stepwise by Wilks' lambda, entering at p < 0.05 and leaving "
            f"at p > 0.10, which kept {listing(recipe.names(study.fits.columns), 12) or 'none'}."
        )


def _testing(study: Study, settings: dict[str, Any], summary: dict[str, Any]) -> Iterator[str]:
    if not (models := study.fits.models):
        return
    names = " and ".join({"lda": "linear", "qda": "quadratic"}[kind] for kind in models)
    priors = settings["priors"] if isinstance(settings["priors"], str) else "stated"
    costs = "" if study.recipe.costs is None else " and misclassification costs"
    yield f"We classified by {names} discriminant analysis with {priors} priors{costs}."
    folds = "stratified 10-fold and split-half cross-validation"
    if study.closed_form:
        yield f"Error rates were estimated by exact leave-one-out and by {folds}."
    else:
        yield f"Error rates were estimated by {folds}, repeating every step of the fit in each."
    runs = {kind: run for kind in models if (run := summary[kind]["bootstrap"])}
    if runs:
        fewer = [
            f"{kind.upper()} could be fitted to {run['replicates'] - run['singular']}"
            for kind, run in runs.items()
            if run["singular"]
        ]
        yield (
            "The .632+ rate (Efron and Tibshirani 1997) rests on "
            f"{settings['bootstrap']['replicates']} Poisson bootstrap replicates"
            + f", of which {' and '.join(fewer)}" * bool(fewer)
            + "."
        )


def _searching(
    catalog: Manifest, settings: dict[str, Any], summary: dict[str, Any]
) -> Iterator[str]:
    rules = {
        "shell": f"lie within its {level(settings['halo']['level'])} prediction ellipsoid"
        + ", and have a higher density under it than under any other class"
        * (len(catalog.classes) > 1),
        "nearer": "are nearest to its centre under the pooled covariance",
        "lda": "the linear discriminant assigns to it",
        "qda": "the quadratic discriminant assigns to it",
    }
    if summary["halo"]["count"] is not None:
        rule, target = rules[settings["halo"]["rule"]], catalog.classes[catalog.target]
        yield f"The halo of {quoted(target)} is the other rows that {rule}."
    if summary["pca"]:
        matrix = "correlation" if settings["pca"]["scale"] else "covariance"
        yield f"Principal components were taken from the {matrix} matrix of the fitted rows."
