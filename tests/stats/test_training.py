import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from populations import classes, mean_and_covariance, signed_weights

from mvpipe.stats.dataset import Dataset
from mvpipe.stats.draws import folds
from mvpipe.stats.training import TRAINING, Census, Training


def test_each_training_set_has_the_moments_of_its_folds():
    x, y = classes()
    weights = signed_weights(len(x))
    data = Dataset.of(x, y, weights)
    training, fold = Training.of(data, 3), folds(data.ranked, 3)
    for index, train in enumerate(TRAINING):
        own = train[fold] & (y == 1)
        covariance = mean_and_covariance(x[own], weights[own])[1]
        assert_allclose(training.moments(index).covariance()[1], covariance)


def test_trimmed_moments_are_those_of_the_rows_inside_each_sets_own_fence():
    x = np.random.default_rng(0).standard_t(3, (1500, 2))
    data = Dataset.of(x)
    training, fold = Training.of(data, 0, robust=True), folds(data.ranked, 0)
    inside = [fences.by_class[0].holds(data.rows) for fences in training.trimming.fences]
    assert len({held.sum() for held in inside}) > 1
    for index, (train, held) in enumerate(zip(TRAINING, inside, strict=True)):
        assert_allclose(training.trimmed[index].covariance()[0], np.cov(x[train[fold] & held].T))


def test_the_sample_keeps_rare_classes_whole_whatever_the_blocks():
    data = Dataset.of(*classes([60_000, 40], p=2))
    one, other = (
        data.summarise(lambda rows: Census.of(rows, data.moments.count, 5), size).sample(5)
        for size in (60_040, 7001)
    )
    assert np.bincount(one.label).tolist() == [20_000, 40]
    assert_array_equal(one.positions, other.positions)
    assert abs(one.positions.mean() / 60_040 - 0.5) < 0.01
