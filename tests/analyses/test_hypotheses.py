import numpy as np
import pytest
from populations import classes, iris, with_hyades_labels
from scipy import stats

from mvpipe import analyses
from mvpipe.catalog.reading import read_catalog
from mvpipe.errors import MvpipeError
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.significance import centre_distances

X, Y = classes()


def test_known_two_group_answers_for_the_hyades(shared):
    x, y = with_hyades_labels(read_catalog(shared / "catalogs/HIP_star.dat"))
    test = analyses.hotelling(x, y)
    assert (round(test.statistic, 5), round(test.f, 5)) == (188.30782, 47.02497)
    assert test.df == pytest.approx((4, 2714))
    assert round(centre_distances(Dataset.of(x, y).moments, x.columns)[0, 1], 6) == 1.724110


def test_one_feature_gives_students_t():
    assert analyses.hotelling(X[:, :1], mean=0.5).p == pytest.approx(
        stats.ttest_1samp(X[:, 0], 0.5).pvalue
    )


def test_tests_go_by_name_and_print():
    assert str(analyses.manova(*iris())).startswith(
        "Wilks             0.0234386, F(8, 288) = 199.1"
    )
    assert str(analyses.box_m(*iris())) == "146.663, χ²(20) = 140.943, p = 3.35e-20"
    assert analyses.pairwise_f(*iris())["versicolor", "virginica"].f == pytest.approx(105.3127)
    assert "petal_length  0.0586283, F(2, 147) = 1180.16" in repr(analyses.feature_f(*iris()))
    assert "setosa      skewness 3.07972" in repr(analyses.mardia(*iris()))
    assert repr(analyses.mardia(*classes([20, 2]))).endswith("1  not estimable")


@pytest.mark.parametrize("name", ["manova", "pairwise_f", "feature_f", "box_m", "mardia"])
def test_gaps_missing_labels_and_zero_weights_leave_rows_out(name):
    x, y, weights = X.copy(), Y.astype(object), np.ones(len(X))
    x[0, 1], y[1], weights[2] = np.nan, None, 0
    test = getattr(analyses, name)
    assert str(test(x, y, sample_weight=weights)) == str(test(X[3:], Y[3:]))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: analyses.hotelling(X), "either y"),
        (lambda: analyses.hotelling(X, Y), "two classes, not 3"),
        (lambda: analyses.hotelling(X, mean=[0, 0]), "3 finite numbers"),
        (lambda: analyses.manova(X, np.zeros(len(X))), "only one class"),
        (lambda: analyses.pairwise_f(X, np.zeros(len(X))), "only one class"),
        (lambda: analyses.manova(X, [None] * len(X)), "no labels"),
        (lambda: analyses.manova(X, Y, sample_weight=1.5 - Y), 'class "2" weigh -15'),
        (lambda: analyses.mardia(X[:3]), "more rows than features"),
        (lambda: analyses.mardia(np.ones((60, 51))), "at most 50"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(MvpipeError, match=message):
        mistake()
