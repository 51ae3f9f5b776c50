import numpy as np
import pandas as pd
import polars as pl
import pytest
from astropy.utils.masked import Masked
from numpy.testing import assert_allclose, assert_array_equal
from refitting import clouds

from mvpipe.errors import MvpipeError
from mvpipe.stats.dataset import Dataset
from mvpipe.stats.labels import encode

NAMES = ["b", None, "a", "b"]


@pytest.mark.parametrize(
    "y",
    [
        NAMES,
        ["b", np.nan, "a", "b"],
        np.array([7, np.nan, -2, 7]),
        np.ma.masked_equal([7, 0, -2, 7], 0),
        Masked([7, 0, -2, 7], [False, True, False, False]),
        np.array([7, pd.NA, -2, 7], object),
        *(pd.Series(NAMES, dtype=dtype) for dtype in (None, object, "string")),
        pd.Series(pd.Categorical(NAMES, ["unused", "b", "a"])),
        pd.Series([7, None, -2, 7], dtype="Int64"),
        *(pl.Series(NAMES, dtype=t) for t in (pl.String, pl.Categorical, pl.Enum(["z", "b", "a"]))),
        pl.Series([7, None, -2, 7]),
        pl.Series([True, None, False, True]),
    ],
)
def test_labels_are_sorted_and_gaps_are_unlabelled(y):
    classes, codes = encode(y)
    assert classes.tolist() in (["a", "b"], [-2, 7], [False, True])
    assert codes.tolist() == [1, -1, 0, 1]


@pytest.mark.parametrize("dtype", [int, np.uint16, float, str, bytes, object])
@pytest.mark.parametrize("common", [1, 2, 5, 126, 300])
def test_rare_labels_are_found(dtype, common):
    y = np.random.default_rng(0).integers(1, common + 1, 140_000) * 2
    y[[1, 77, 139_999]] = [0, 3, 999]
    y = y.astype(dtype)
    classes, codes = encode(y)
    assert classes.tolist() == sorted(set(y.tolist()))
    assert (classes[codes] == y).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [0.5, 1, 2]}, "continuous"),
        ({"y": [None] * 3}, "no labels"),
        ({"y": ["a", 1, 2]}, "mixes text and numbers"),
        ({"y": [0, 1]}, "3 rows, but y"),
        ({"y": np.arange(4000)}, "distinct labels"),
        ({"y": np.eye(3)}, "one label for each row"),
        ({"y": [0, 1, 2], "classes": np.arange(2)}, "label 2"),
        ({"sample_weight": [1, np.nan, 1]}, "finite"),
        ({"uncertainties": np.ones(3)}, "standard deviations"),
        ({"uncertainties": -np.eye(3)}, "not negative"),
        ({"X": [["a"]]}, "real numbers"),
        ({"X": [1, 2]}, "rows and columns"),
        ({"X": [[1], [np.inf]]}, "infinite"),
        ({"X": [[1], [1e200]]}, "too large"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(MvpipeError, match=message):
        _ = Dataset.of(**{"X": np.eye(3)} | arguments).moments


@pytest.mark.parametrize(
    "frame",
    [
        lambda x: pd.DataFrame(x, columns=list("abc")),
        lambda x: pd.DataFrame(x, columns=list("abc")).astype("Float64"),
        lambda x: pl.DataFrame(x, list("abc"), nan_to_null=True),
    ],
)
def test_incomplete_rows_of_a_frame_stay_out_of_the_fit(frame):
    x, y = clouds(0)
    x[[0, 5], [1, 2]] = np.nan
    data, complete = Dataset.of(frame(x), y), ~np.isnan(x).any(axis=1)
    assert data.features == ("a", "b", "c")
    assert_array_equal(data.rows.label, np.where(complete, y, -1))
    assert_allclose(data.moments.scatter, Dataset.of(x[complete], y[complete]).moments.scatter)
