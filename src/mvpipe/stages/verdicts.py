"""What the error rates mean, in the sentences that open the report."""

from contextlib import suppress

import numpy as np

from mvpipe.catalog.manifest import Manifest
from mvpipe.errors import NotEstimableError
from mvpipe.stages.chapter import Page
from mvpipe.stages.phrases import count, number, p_value, percent, quoted
from mvpipe.stats.confusion import Confusion, Rates, guessing_risk
from mvpipe.stats.discriminant import Kind
from mvpipe.stats.significance import box_m
from mvpipe.stats.study import Assessment, Method, Study


def best_method(study: Study) -> Method:
    return "jackknife" if study.closed_form else "tenfold"


def conclude(page: Page, catalog: Manifest, study: Study, assessment: Assessment) -> None:
    """Models are compared on all classes, so one that leaves a class out is wrong on all of it."""
    recipe, method = study.recipe, best_method(study)
    confusions = {kind: assessment.confusions[kind, method] for kind in study.fits.models}
    rates = {kind: c.rates(recipe.priors, recipe.costs) for kind, c in confusions.items()}
    best, *others = sorted(rates, key=lambda kind: round(rates[kind].overall, 12))
    clear = all(rates[other].overall > rates[best].overall_bounds()[1] for other in others)
    guessing = guessing_risk(recipe.priors, recipe.costs)
    measure, amount = ("error", percent) if recipe.costs is None else ("mean cost", number)
    page.summary["best"] = best

    for kind in (best, *others):
        # The rows of a class that the model leaves out are in no fit, so its own verdict is fair.
        left_out = np.setdiff1d(np.arange(len(recipe.classes)), study.fits.models[kind].kept)
        strays = assessment.confusions[kind, "apparent"].matrix[left_out, catalog.target].sum()
        page.find(f"{kind.upper()} {_catch(catalog, confusions[kind], strays)}.")
    rivals = "".join(f"{amount(rates[other].overall)} for {other.upper()} and " for other in others)
    useful = rates[best].overall_bounds()[1] < guessing
    keener = _keener(rates, catalog.target)
    lead = ""
    if others and useful:
        lead = f"{best.upper()} does best" if clear else "LDA and QDA do about equally well"
        if keener and not (clear and keener == best):
            target = quoted(catalog.classes[catalog.target])
            lead += f" overall, but {keener.upper()} finds more of {target}"
        lead += ". "
    page.find(
        f"{lead}On rows that it has not seen ({'jackknife' if study.closed_form else '10-fold'}), "
        f"{best.upper()} has an overall {measure} of {amount(rates[best].overall)}, against "
        f"{rivals}{amount(guessing)} for always guessing one class."
    )

    for kind, rate in rates.items():
        _warn_of_accuracy(page, catalog, kind, confusions[kind], rate)
    if not useful:
        page.distrust("Overall, no model is clearly better than always guessing one class.")
    finds_target = rates[best].errors.value[catalog.target] < 1
    if best == "qda" and others and clear and useful and finds_target and keener != "lda":
        _recommend_qda(page, study)


def _keener(rates: dict[Kind, Rates], target: int) -> Kind | None:
    """The model that misses clearly less of the target than the other does."""
    first, *others = sorted(rates, key=lambda kind: rates[kind].errors.value[target])
    most = rates[first].errors.bounds()[1][target]
    return (
        first if any(rates[other].errors.bounds()[0][target] > most for other in others) else None
    )


def _catch(catalog: Manifest, confusion: Confusion, strays: float) -> str:
    target = catalog.target
    found, rows = confusion.matrix[target, target], catalog.counts[target]
    false = confusion.matrix[:, target].sum() - found + strays
    share = percent(confusion.shares[target, target]) + " by weight" * bool(catalog.weight)
    whole = f"of the {count(rows)} of {quoted(catalog.classes[target])}"
    catch = f"{found:,.0f} {whole} ({share})" if found else f"none {whole}"
    return f"finds {catch}, and wrongly adds {count(false, 'other') if false else 'no other'}"


def _warn_of_accuracy(
    page: Page, catalog: Manifest, kind: Kind, confusion: Confusion, rates: Rates
) -> None:
    accuracy = 1 - rates.priors @ rates.errors.value
    recall = confusion.shares[catalog.target, catalog.target]
    if recall < 0.5 and accuracy > 0.75:
        page.distrust(
            f"{kind.upper()} is {percent(accuracy)} accurate overall, yet it finds "
            f"{f'only {percent(recall)}' if recall else 'no row'} of "
            f"{quoted(catalog.classes[catalog.target])}. Its accuracy comes from the other "
            "classes, so do not judge it by that."
        )


def _recommend_qda(page: Page, study: Study) -> None:
    qda, recipe = study.fits.models["qda"], study.recipe
    with suppress(NotEstimableError):
        classes = [recipe.classes[k] for k in qda.kept]
        test = box_m(
            study.observed[qda.kept].select(qda.columns), classes, recipe.names(qda.columns)
        )
        if test.p < 0.01:
            page.distrust(
                f"The classes' covariances differ (Box's M, {p_value(test.p)}), and LDA assumes "
                "that they do not, so use QDA."
            )
