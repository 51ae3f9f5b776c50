import numpy as np
import pytest
from numpy.testing import assert_allclose
from populations import classes, hyades, signed_weights, studied
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar

from mvpipe.stats.compare import LEARNERS, compare
from mvpipe.stats.curves import Curve
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.discriminant import Recipe
from mvpipe.stats.training import Training


def compared(x, y, weights=None, names=tuple(LEARNERS), **settings):
    data = Dataset.of(x, y, weights)
    recipe = Recipe.of(data.names, data.features, data.moments, **settings)
    return compare(Training.of(data, 0).sample, recipe, data.moments.weight, names, 0)


def test_every_curved_boundary_finds_the_hyades():
    comparison = compared(*hyades())
    assert comparison.rows == 5000
    for name in "qda", "knn", "tree", "svm", "mlp":
        result = comparison.results[name]
        assert min(result.recall[0], result.precision[0]) > 0.5, name
    assert comparison.results["logistic"].auc[0] > 0.85


def test_lda_and_qda_have_the_catalogs_own_folds():
    x, y = classes(shift=0.7)
    weights, settings = signed_weights(len(x)), {"priors": [1, 2, 3], "costs": {0: {2: 4}}}
    data, study = studied(x, y, weights, **settings)
    assessment = study.examine(data.ranked).assessment
    for kind, result in compared(x, y, weights, [], **settings).results.items():
        rates = assessment.confusions[kind, "tenfold"].rates(
            study.recipe.priors, study.recipe.costs
        )
        assert_allclose(result.recall, 1 - rates.errors.value)
        assert_allclose(result.overall, rates.overall)
        assert_allclose(result.auc[0], Curve.of(assessment.held_out[kind]).auc)


def test_all_decide_under_the_priors_and_costs():
    y = np.arange(900) >= 300
    x = np.random.default_rng(0).normal(2 * y)[:, None]
    comparison = compared(x, y, priors=[0.2, 0.8], costs={False: {True: 20}})
    cut = 1 + np.log(0.2 * 20 / 0.8) / 2
    for name, result in comparison.results.items():
        assert_allclose(result.recall, stats.norm.cdf([cut, 2 - cut]), atol=0.12, err_msg=name)


def test_nothing_is_found_in_noise():
    x = np.random.default_rng(0).normal(size=(300, 5))
    for name, result in compared(x, np.arange(300) % 2).results.items():
        assert result.auc[0] == pytest.approx(0.5, abs=0.12), name


def test_tiny_classes_and_negative_weights():
    x, y = classes([40, 30, 2, 1], shift=3)
    comparison = compared(x, y, np.where(y < 2, signed_weights(len(x)), 1))
    assert list(comparison.results) == ["lda", "qda", *LEARNERS]
    assert "negative weight" in comparison.notes[0]
    for result in comparison.results.values():
        assert result.recall[:2].min() > 0.7
        assert np.isnan([result.recall[3], result.auc[3]]).all()


def test_what_cannot_be_fitted_is_noted():
    x, y = classes([20, 20])
    comparison = compared(np.column_stack([x, x[:, 0], np.ones(40)]), y, names=["tree", "svm"])
    assert list(comparison.results) == ["tree", "svm"]
    assert [note[:15] for note in comparison.notes] == ["lda is left out", "qda is left out"]
    assert not compared(x, None).results
    assert not compared(x[:2], [0, 1]).results


def test_the_precision_of_a_rare_class_has_an_interval_that_holds_the_truth():
    random = np.random.default_rng(1)
    x = np.vstack([random.normal(0.5, 0.06, (100, 4)), random.normal(size=(300_000, 4))])
    data = Dataset.of(x, np.arange(len(x)) >= 100)
    model = Recipe.of(data.names, data.features, data.moments).fit("qda", data.moments)
    truth = np.mean(np.flatnonzero(model.judge(data.rows).choice == 0) < 100)
    low, high = compared(x, data.rows.label, names=()).results["qda"].precision_interval[0]
    assert low < truth < high


@pytest.mark.parametrize("seed", range(4))
def test_a_difference_is_judged_as_mcnemar_does(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(2000, 2)) * np.repeat([1, 1.3], 1000)[:, None]
    x[:1000] += 1
    comparison = compared(x, np.arange(2000) >= 1000, names=())
    wrong = [comparison.row_losses[name] > 0 for name in ("lda", "qda")]
    assert wrong[0].mean() == pytest.approx(comparison.results["lda"].overall)
    test = mcnemar(stats.contingency.crosstab(*wrong).count, exact=False, correction=False)
    assert comparison.differ("lda", "qda") == (test.pvalue < 0.05)
