import numpy as np
import polars as pl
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
        (sky(60), {}),
        (sky(0, low=-180), {}),
        (sky(0, "pmRA"), {}),
        (sky(0), {"target": "field"}),
        (sky(0), {"angles": {}}),
    ],
)
def test_otherwise_nothing_moves(tmp_path, table, options):
    result = run(tmp_path, table, label="k", **options)
    np.testing.assert_array_equal(result.rows.x[:, 0], next(iter(table.values())))
    assert "straddles" not in result.notes


def test_a_cluster_beside_the_cut_keeps_its_surroundings(tmp_path):
    table = sky(13)
    assert table["RA"][:30].max() < 30
    assert -2 < run(tmp_path, table, label="k").rows.x[-1, 0] < 0  # the field star at 359


@pytest.mark.parametrize(
    ("table", "given", "meant"),
    [(sky(200), -160, 200), (sky(-90, low=-180), 270, -90), (sky(20, field=FIELD / 9), 359, -1)],
)
def test_another_catalog_may_count_its_angles_from_elsewhere(tmp_path, table, given, meant):
    features = run(tmp_path, table, label="k").manifest.features
    assert features.values(pl.DataFrame({"RA": [given]})) == meant


def test_a_named_angle_has_its_own_period(tmp_path):
    table = sky(0, "hour")
    table["hour"] /= 15
    assert np.ptp(run(tmp_path, table, label="k", angles={"Hour": 24}).rows.x[:30]) < 2
    with pytest.raises(MvpipeError, match="period of 1"):
        run(tmp_path, table, label="k", angles={"hour": 1})


def test_a_class_that_the_cut_splits_is_named(tmp_path):
    result = run(tmp_path, sky(0, field=180 + 9 * noise(99)), label="k")
    assert "field is split" in result.notes


def test_wrong_members_all_over_the_sky_do_not_hide_the_cluster(tmp_path):
    table = {"RA": np.r_[noise(150) % 360, FIELD[::13], FIELD]}
    result = run(tmp_path, table | {"k": ["cluster"] * 166 + ["field"] * 200}, label="k")
    assert np.ptp(result.rows.x[:150, 0]) < 10


def test_a_patch_of_sky_is_kept_whole_though_the_cluster_is_clear_of_the_cut(tmp_path):
    table = {"RA": np.r_[4 + 0.1 * noise(30), np.linspace(-1, 9, 200) % 360]}
    result = run(tmp_path, table | {"k": ["cluster"] * 30 + ["field"] * 200}, label="k")
    assert np.ptp(result.rows.x[:, 0]) == pytest.approx(10)


def test_a_cut_is_stored_though_a_value_was_rounded_up_to_a_full_turn(tmp_path):
    table = sky(300)
    table["RA"][-1] = 360
    result = run(tmp_path, table, label="k")
    assert result.manifest.features.values(pl.DataFrame({"RA": [-60]})) == 300
    assert "straddles" not in result.notes


def test_a_few_strays_do_not_keep_a_stream_torn(tmp_path):
    stream = np.r_[np.linspace(-45, 120, 200), 170, 230, 280] % 360
    result = run(tmp_path, sky(70, field=stream), label="k")
    assert np.ptp(result.rows.x[30:230, 0]) == pytest.approx(165)
