import numpy as np
from numpy.testing import assert_allclose
from populations import classes, iris, mean_and_covariance, signed_weights, studied


def test_known_direction_for_versicolor_against_setosa():
    x, y = iris()
    w = studied(x[:100], y[:100], target=1)[1].fits.fisher.coefficients
    assert_allclose(w / -w[0], [-1, -5.9038, 7.1300, 10.1037], atol=5e-5)


def test_the_formula_with_signed_weights_and_a_rest_of_two_classes():
    x, y = classes()
    weights = signed_weights(len(x))
    axis = studied(x, y, weights, target=1)[1].fits.fisher
    (a, spread_a), (b, spread_b) = (mean_and_covariance(x[k], weights[k]) for k in (y == 1, y != 1))
    w = np.linalg.solve(spread_a + spread_b, a - b)
    assert_allclose(axis.score(x), (x - (a + b) / 2) @ w)
    assert_allclose(axis.power, (a - b) ** 2 / (spread_a + spread_b).diagonal())
    assert_allclose(axis.separation, (w @ (a - b)) ** 2 / (w @ (spread_a + spread_b) @ w))
