"""The chapters that close the report: methods fit for a paper, and how to repeat the run."""

import platform
from importlib.metadata import version
from typing import Any

import yaml

from mvpipe.catalog.manifest import Manifest
from mvpipe.errors import listing
from mvpipe.report import Code
from mvpipe.stages.chapter import Page
from mvpipe.stages.phrases import count, level
from mvpipe.stats import robust
from mvpipe.stats.sample import sample_size
from mvpipe.stats.study import Study

PACKAGES = (
    "mvpipe snakemake numpy scipy polars pyarrow pandera matplotlib scikit-learn astropy uproot"
)


def methods(
    page: Page, catalog: Manifest, study: Study, settings: dict[str, Any], summary: dict[str, Any]
) -> None:
    page.say(" ".join(_sentences(catalog, study, settings, summary)))
    unbiased = settings["covariance"] == "unbiased"
    conventions = {
        "Covariance divisor": "n − 1 for a class and n − K pooled"
        if unbiased
        else "n, for a class and pooled",
        "Pooling": "by class size, whatever the priors",
        "Decision": "least expected cost under the posterior; ties go to the first class",
        "Distances": "D² and distance_squared are squared Mahalanobis distances",
        "Resampling": "priors are held fixed; rows without which their class cannot be fitted count as errors",
        "Overall rates": "the sum over classes of the prior times the class's mean loss",
        "Intervals": "95%, Clopper–Pearson, on the effective number of rows",
        "Typicality": "the F tail of D² n(n − p)/(p(n² − 1)), under the class's unbiased, unshrunk covariance",
        "Fisher's discriminant": "(Σ target + Σ rest)⁻¹(μ target − μ rest), zero midway between the means",
        "Axes": "principal and canonical axes have their largest loading positive",
    }
    if catalog.weight:
        conventions["Weights"] = (
            "Σw stands for n, and Σw − Σw²/Σw for n − 1; tests use the effective size (Σw)²/Σw²"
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
        f"It ran on Python {platform.python_version()} with {', '.join(versions)}, and these settings:"
    )
    resolved = settings | {
        "features": list(catalog.features.names),
        "target": catalog.classes[catalog.target],
    }
    text = yaml.safe_dump(
        {"analyses": {name: resolved}}, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    page.chapter.blocks.append(Code(text))


def _sentences(
    catalog: Manifest, study: Study, settings: dict[str, Any], summary: dict[str, Any]
) -> list[str]:
    features, classes, models = catalog.features, catalog.classes, study.fits.models
    target, halo = classes[catalog.target], summary["halo"]
    size = sample_size(len(classes), len(features.names), noisy=True)
    shrinkage, priors = settings["shrinkage"], settings["priors"]
    names = " and ".join({"lda": "linear", "qda": "quadratic"}[kind] for kind in models)
    replicates = (
        settings["bootstrap"]["replicates"]
        if any(summary[kind]["bootstrap"] for kind in models)
        else 0
    )
    sentences = {
        f"We analysed {count(catalog.rows.fitted)} in {count(len(classes), 'class', 'classes')} on "
        f"{count(len(features.names), 'feature')} ({listing(features.names, 12)}) with mvpipe "
        f"{version('mvpipe')}, modelling each class as a multivariate normal distribution with "
        f"{'unbiased' if settings['covariance'] == 'unbiased' else 'maximum-likelihood'} covariances.": True,
        f"Rows were weighted by {catalog.weight}.": catalog.weight,
        f"We left {count(catalog.rows.incomplete)} with missing values out of the fits, and scored "
        "them on the marginal distribution of the features present.": catalog.rows.incomplete,
        f"Outliers beyond the {level(robust.LEVEL)} shell of a core found by the minimum covariance "
        "determinant were left out of each class's fit, with a consistency correction.": settings[
            "robust"
        ],
        f"Each class's covariance was deconvolved from the measurement errors (Bovy, Hogg and Roweis "
        f"2011), on a seeded sample of at most {size:,} rows a class, and each row was scored under "
        "the sum of that and its own error covariance.": features.uncertainties,
        "Correlations were shrunk toward zero by "
        f"{'oracle approximating shrinkage' if shrinkage == 'auto' else f'a share of {shrinkage}'}.": shrinkage
        and models,
        "Features were selected stepwise by Wilks' lambda, entering at p < 0.05 and leaving at "
        "p > 0.10.": study.recipe.stepwise,
        f"We fitted {names} discriminants with {priors if isinstance(priors, str) else 'stated'} priors"
        f"{' and misclassification costs' * (study.recipe.costs is not None)}.": models,
        "Error rates were estimated by exact leave-one-out and by stratified 10-fold and split-half "
        "cross-validation.": models and study.closed_form,
        "Error rates were estimated by stratified 10-fold and split-half cross-validation, repeating "
        "every step of the fit in each fold.": models and not study.closed_form,
        f"The .632+ rate (Efron and Tibshirani 1997) rests on {replicates} Poisson bootstrap "
        "replicates.": replicates,
        f"The halo of {target} consists of the other rows within its {level(settings['halo']['level'])} "
        "prediction ellipsoid whose density is higher under it than under any other class.": halo[
            "count"
        ]
        is not None
        and halo["rule"] == "shell",
        f"The halo of {target} consists of the other rows that "
        + (
            "are nearest to its centre under the pooled covariance."
            if halo["rule"] == "nearer"
            else f"{halo['rule'].upper()} assigns to it."
        ): halo["count"] is not None and halo["rule"] != "shell",
        f"Principal components were taken from the {'correlation' if settings['pca']['scale'] else 'covariance'} "
        "matrix of the fitted rows.": summary["pca"],
    }
    return [sentence for sentence, applies in sentences.items() if applies]
