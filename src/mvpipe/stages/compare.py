"""The chapter that sets other classifiers beside LDA and QDA."""

from dataclasses import asdict
from pathlib import Path

from mvpipe.stages import store
from mvpipe.stages.chapter import writing
from mvpipe.stages.phrases import number, percent
from mvpipe.stats import compare as comparing

NAMES = {
    "lda": "LDA",
    "qda": "QDA",
    "logistic": "logistic regression",
    "knn": "nearest neighbours",
    "tree": "decision tree",
    "svm": "SVM",
    "mlp": "neural network",
}


def describe(
    *,
    manifest: Path,
    population: Path,
    study: Path,
    compare: list[str],
    formats: list[str],
    chapter: Path,
) -> None:
    catalog, whole, made = map(store.load, (manifest, population, study))
    recipe, plain = made.recipe, made.plain
    with (
        writing(chapter, "compare", "Other classifiers", formats) as page,
        page.unless_not_estimable("The comparison"),
    ):
        page.summary["compare"] = None
        comparison = comparing.compare(
            whole.sample, recipe, whole.moments.weight, compare, whole.seed
        )
        results = comparison.results
        page.summary["compare"] = {name: asdict(result) for name, result in results.items()}
        sampled = comparison.rows < catalog.rows.fitted
        page.say(
            "Each classifier is tested on the same ten folds, and decides under the same priors "
            "and costs."
            + f" They share a seeded sample of {comparison.rows:,} rows that keeps rare classes "
            "whole and is weighted back to the catalog. One row of a large class then stands for "
            "many, so read precision by its interval; for LDA and QDA the rates above are better."
            * sampled
        )
        if not plain:
            page.say(
                "All of them here take the rows as they are, with outliers and errors left in."
            )
        for note in comparison.notes:
            page.note(note)
        order = sorted(range(len(catalog.classes)), key=lambda k: k != catalog.target)
        measure = "overall error" if recipe.costs is None else "mean cost"
        page.table(
            "comparison",
            "Recall is the share of a class that is found, and precision the share of the rows "
            "given to it that belong, with its 95% interval. AUC is against all other classes.",
            ["class", "classifier", "recall", "precision", "low", "high", "AUC", measure],
            (
                [catalog.classes[k], NAMES[name], *r.of_class(k)]
                for k in order
                for name, r in results.items()
            ),
            percent=["recall", "precision", "low", "high", "overall error"],
        )
        ours = [name for name in results if name in ("lda", "qda")]
        if ours and (others := [name for name in results if name not in ours]):
            ours_best, best = (
                min(names, key=lambda name: results[name].overall) for names in (ours, others)
            )
            amount = percent if recipe.costs is None else number
            close = not comparison.differ(best, ours_best)
            page.find(
                f"The best other classifier ({NAMES[best]}) has "
                f"{'an' if recipe.costs is None else 'a'} {measure} of "
                f"{amount(results[best].overall)}, against {amount(results[ours_best].overall)} "
                f"for {NAMES[ours_best]} on the same folds"
                + f" of a sample of {comparison.rows:,} rows" * sampled
                + (". The difference is within chance." if close else ".")
            )
