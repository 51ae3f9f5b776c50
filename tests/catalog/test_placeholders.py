import numpy as np
import pytest
from ingested import noise, run

from mvpipe.errors import MvpipeError

MAGNITUDES = 15 + noise(200)


def with_(*values, rest=MAGNITUDES):
    return np.r_[rest, values]


@pytest.mark.parametrize(
    ("values", "listed"),
    [
        (with_(-9999), "-9999"),
        (np.float32(with_(99.999)), "99.999"),
        (with_(-9999, -99, 99.99), "-9999, -99, 99.99"),
        (with_(-9.999, rest=noise(200)), "-9.999"),
        (with_(700, 999, 999, 999, rest=noise(5000)), "999"),
        (np.int32(with_(2**31 - 1)), "2147483647"),
        (with_(1e20), r"1e\+20"),
    ],
)
def test_placeholders_stop_and_the_remedy_works(tmp_path, values, listed):
    with pytest.raises(MvpipeError, match=rf"column x: .*\n.*read.missing: \[{listed}\]"):
        run(tmp_path, {"x": values}, shard_rows=3000)
    missing = listed.replace("\\", "").split(", ")
    assert run(tmp_path, {"x": values}, read={"missing": missing}).manifest.rows.incomplete


@pytest.mark.parametrize(
    "values",
    [with_(*[0] * 50), with_(10358.3), np.arange(100.0)[::-1], with_(99.9, rest=MAGNITUDES * 5)],
)
def test_real_values_pass(tmp_path, values):
    assert run(tmp_path, {"x": values}, features=["x"]).manifest.counts == (len(values),)


def test_a_range_vouches_for_a_value(tmp_path):
    assert run(tmp_path, {"x": with_(999)}, ranges={"x": [0, 1000]}).manifest.counts == (201,)


def test_derived_features_are_traced_to_their_columns(tmp_path):
    table = {"u": with_(-9999), "g": with_(14.2)}
    with pytest.raises(MvpipeError, match="column u"):
        run(tmp_path, table, derive={"c": "u - g"}, features=["c"])
    mended = run(tmp_path, table, derive={"c": "NULLIF(u, -9999) - g"}, features=["c"])
    assert mended.manifest.incomplete == (1,)


def test_sdss(tmp_path, shared):
    with pytest.raises(MvpipeError, match=r"read.missing: \[-9999\]"):
        run(tmp_path, shared / "catalogs/sdss_sentinels.csv", label="class")
