import numpy as np
import pytest
from ingested import noise, run

from mvpipe.errors import MvpipeError

FIELD = np.linspace(0, 359, 200)


def sky(centre, name="RA", low=0, field=FIELD):
    angles = (np.r_[centre + 5 * noise(30), field] - low) % 360 + low
    return {name: angles, "k": ["cluster"] * 30 + ["field"] * len(field)}


@pytest.mark.parametrize(
    ("name", "centre", "low"), [("RA", 0, 0), ("RA_ICRS", 358, 0), ("GLON", 180, -180)]
)
def test_a_cluster_on_the_cut_is_made_whole(tmp_path, name, centre, low):
    table = sky(centre, name, low)
    result = run(tmp_path, table, label="k")
    x = result.rows.x[:, 0]
    np.testing.assert_allclose(x[:30] - x[0], 5 * (noise(30) - noise(30)[0]), atol=1e-9)
    np.testing.assert_allclose(np.cos(np.radians(x - table[name])), 1)
    assert "straddles" in result.notes


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (sky(180), {}),
        (sky(20), {}),
        (sky(0, low=-180), {}),
        (sky(0, "pmRA"), {}),
        (sky(0), {"target": "field"}),
        (sky(0), {"angles": {}}),
    ],
)
def test_otherwise_nothing_moves(tmp_path, table, options):
    assert run(tmp_path, table, label="k", **options).manifest.features.angles == {}


def test_a_named_angle_has_its_own_period(tmp_path):
    table = sky(0, "hour")
    table["hour"] /= 15
    assert np.ptp(run(tmp_path, table, label="k", angles={"Hour": 24}).rows.x[:30]) < 2
    with pytest.raises(MvpipeError, match="period of 1"):
        run(tmp_path, table, label="k", angles={"hour": 1})


def test_a_class_that_the_cut_splits_is_named(tmp_path):
    result = run(tmp_path, sky(0, field=180 + 9 * noise(99)), label="k")
    assert "field is split" in result.notes
