import numpy as np
import pytest
from populations import classes, iris
from scipy import stats

from mvpipe import analyses
from mvpipe.errors import MvpipeError


def test_weighted_normals_give_the_theoretical_selection():
    random, y = np.random.default_rng(0), np.arange(40_000) % 2
    x = random.normal(size=(40_000, 3)) + np.outer(y, [0, 1.6, 1.2])  # 2σ apart
    weights = random.uniform(-0.2, 1, len(y)) * (3 - 2 * y)
    labels = np.array(["background", "signal"])[y]
    result = analyses.selection(x, labels, sample_weight=weights, efficiency=[0.9])
    assert result.target == "signal"
    assert list(result.ranking) == ["x1", "x2", "x0"]
    cuts, rest = result.cuts["efficiency", 0.9], stats.norm.sf(2 - stats.norm.ppf(0.9))
    for name, curve in result.curves.items():
        assert curve.auc == pytest.approx(stats.norm.cdf(np.sqrt(2)), abs=0.005)
        assert cuts.tuned[name].purity == pytest.approx(0.9 / (0.9 + 3 * rest), abs=0.015)
        assert cuts.sure[name].cut < cuts.tuned[name].cut
        assert not result.overtraining[name].overtrained
    assert cuts.window.purity < cuts.box.purity < cuts.tuned["fisher"].purity


def test_the_printed_selection():
    text = repr(analyses.selection(*iris(), target="virginica"))
    assert text.startswith("Selecting virginica, taken to be 33.3% of all rows")
    assert ["lda,", "surely", "-", "-", "-"] in [line.split() for line in text.splitlines()]


def test_a_classifier_that_cannot_be_fitted_is_explained():
    result = analyses.selection(*classes([40, 3]), target=1)
    assert list(result.curves) == ["fisher", "lda"]
    assert "QDA needs two classes" in repr(result)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (iris(), {"target": "virginca"}, 'Did you mean "virginica"'),
        (iris(), {"purity": 95}, "between 0 and 1"),
        (classes([30]), {}, "only one class"),
        (classes([30, 1]), {"target": 1}, "too few"),
    ],
)
def test_mistakes_are_explained(rows, options, message):
    with pytest.raises(MvpipeError, match=message):
        analyses.selection(*rows, **options)
