import numpy as np
import pytest
from populations import classes, studied

from mvpipe.stats.suspects import suspects


def judged(x, y, **settings):
    data, study = studied(x, y, **settings)
    return suspects(study.examine(data.ranked), data.ranked)


@pytest.mark.parametrize("settings", [{}, {"shrinkage": 0.1}, {"robust": True}])
def test_planted_faults_are_found(settings):
    y = np.arange(200) % 2
    x = np.random.default_rng(1).uniform(-1.5, 1.5, (200, 2)) + 6 * y[:, None]
    labels = y.astype(float)
    labels[[10, 30]] = 1, np.nan
    x[20] = -5
    found = judged(x, labels, **settings)
    assert np.flatnonzero(found.mislabelled).tolist() == [10]
    assert np.flatnonzero(found.atypical).tolist() == [10, 20]
    assert found.choice[[10, 20, 30]].tolist() == [0, 0, -1]


def test_one_clean_row_in_a_thousand_is_atypical():
    assert judged(*classes([20_000, 20_000])).atypical.sum() == pytest.approx(40, abs=15)


def test_lda_judges_the_class_that_qda_leaves_out():
    x, y = classes([30, 30, 3], shift=5)
    found = judged(x, y)
    assert (found.choice == y).all()
    assert (found.posterior > 0.9).all()
    assert np.isnan(found.typicality[y == 2]).all()
