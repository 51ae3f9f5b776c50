import numpy as np
import pytest

from mvpipe.stats.terms import unpack, weighted_sums


@pytest.mark.parametrize(("features", "columns"), [(3, 2), (70, 3), (70, 40)])
def test_weighted_sums_are_weighted_outer_products(features, columns):
    random = np.random.default_rng(0)
    u, weights = random.normal(size=(features, 50)), random.integers(-1, 3, (50, columns)) * 1.0
    expected = np.einsum("in,jn,nr->rij", u, u, weights)
    np.testing.assert_allclose(unpack(weighted_sums(u, weights).T, features), expected, atol=1e-12)
