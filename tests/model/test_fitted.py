import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import special, stats

from mvpipe.catalog.units import same_unit
from mvpipe.errors import MvpipeError
from mvpipe.model.columns import beside, class_series

CLASSES = ["cluster", "field", "stream"]


def by_class(scores, prefix):
    return scores.select(f"{prefix}_{name}" for name in CLASSES).to_numpy()


@pytest.mark.parametrize("kind", ["lda", "qda"])
@pytest.mark.parametrize("present", [["x", "y", "z"], ["x", "z"]])
def test_scores_are_scipys_on_the_features_that_a_row_has(fit, stars, kind, present):
    model = fit(stars, kind, id="star")
    scores = model.predict(stars if "y" in present else stars.with_columns(y=np.nan))
    x, p = stars[present].to_numpy(), len(present)
    groups = [x[stars["kind"].to_numpy() == name] for name in CLASSES]
    pooled = sum(np.cov(g.T) * (len(g) - 1) for g in groups) / (len(x) - 3)
    joint, typical = [], []
    for g in groups:
        n, own, u = len(g), np.cov(g.T), x - g.mean(axis=0)
        normal = stats.multivariate_normal(cov=pooled if kind == "lda" else own)
        joint.append(normal.logpdf(u) + np.log(n))
        distance = (u @ np.linalg.inv(own) * u).sum(axis=1)
        typical.append(stats.f.sf(distance * n * (n - p) / (p * (n * n - 1)), p, n - p))
    expected = special.log_softmax(joint, axis=0).T
    np.testing.assert_allclose(by_class(scores, f"{kind}_log_posterior"), expected, atol=1e-9)
    np.testing.assert_allclose(by_class(scores, "typicality"), np.transpose(typical), rtol=1e-6)
    assert scores[f"{kind}_class"].to_list() == [CLASSES[k] for k in expected.argmax(axis=1)]
    assert scores["star"].equals(stars["star"])
    assert set(scores["features_used"]) == {p}


def test_no_answer_is_null(fit, stars):
    model = fit(stars[38:], target="field")  # two rows of the cluster: too few for a covariance
    scores = model.predict({"x": [0.0, None], "y": [0.0, None], "z": [0.0, np.nan]})
    assert scores.row(1) == (2, 0, *[None] * 10)
    assert [c.name for c in scores[:1] if c.has_nulls()] == [
        c for c in scores.columns if "clu" in c
    ]
    assert model.predict(stars[:0]).schema == scores.schema


def test_frames_of_pandas_and_single_rows_score_alike(fit, stars):
    model = fit(stars, id="star")
    scores = model.predict(stars)
    other = stars.rename(str.upper).to_pandas().set_index("STAR").assign(junk=object())
    assert_frame_equal(model.predict(other), scores)
    assert_frame_equal(model.predict(stars.row(7, named=True)), scores[7])
    assert_frame_equal(model.predict(stars.to_pandas().iloc[7]), scores[7])
    assert model.predict(stars.drop("star"))["row"].to_list() == list(range(1, 361))


def test_the_raw_table_is_enough(fit, stars):
    plain = fit(stars, features=["x", "y"]).predict(stars)
    raw = stars.select("kind", "star", ra=pl.col("x") % 360, a=pl.col("y") + pl.col("z"), b="z")
    raw = raw.with_columns(unused=pl.lit(1.0))
    derive = {"A": "a - b", "other": "unused * 2", "name": "CONCAT('S', star)"}
    model = fit(raw, features=["ra", "a"], derive=derive, id="name")
    scores = model.predict(raw.drop("unused", "kind").rename(str.upper))
    assert_frame_equal(scores.drop("name"), plain.drop("row"), rel_tol=1e-7)
    assert scores["name"][0] == f"S{2**60}"


def test_each_row_is_scored_under_its_own_errors(fit, stars):
    stars = stars.with_columns(ex=0.3, ey=0.5, r=-0.6)
    errors = {"uncertainties": {"x": "ex", "y": "ey"}, "correlations": [["x", "y", "r"]]}
    model = fit(stars, features=["x", "y"], **errors)
    members = stars[:40]["x", "y"].to_numpy()
    u, total = [2, 0] - members.mean(axis=0), np.cov(members.T) + np.array([[1, 1], [1, 4]])
    row = {"x": 2, "y": 0, "ex": 1, "ey": 2, "r": 0.5}
    distance = model.predict(row)["qda_distance_squared_cluster"][0]
    assert distance == pytest.approx(u @ np.linalg.solve(total, u))
    with pytest.raises(MvpipeError, match=r'column ex: "-1" cannot be an uncertainty'):
        model.predict(row | {"ex": -1})


def test_the_placeholders_of_the_run_are_gaps(fit, stars):
    model = fit(stars, read={"missing": [-9999, 99.999]})
    table = pl.DataFrame({"x": [1.0], "y": [-9999], "z": pl.Series([99.999], dtype=pl.Float32)})
    assert_frame_equal(model.predict(table), model.predict({"x": 1, "y": None, "z": None}))


def test_rows_that_where_kept_out_of_the_fit_are_scored(fit, stars):
    stars = stars.with_columns(z=stars["z"].scatter(0, 0.0))
    model = fit(stars, features=["x", "far"], derive={"far": "1 / z"}, where="z > 0")
    assert model.predict(stars)["features_used"].to_list() == [1] + [2] * 359


def test_features_that_stepwise_dropped_are_not_needed(fit, stars):
    stars = stars.with_columns(noise=np.tile([1.0, -1.0], 180))
    model = fit(stars, features=["noise", "x", "z"], recipe={"stepwise": True})
    assert_frame_equal(model.predict(stars["x", "z"]), fit(stars["x", "z", "kind"]).predict(stars))
    empty = fit(stars, features=["noise"], recipe={"stepwise": True}).predict(stars["star",])
    assert empty["qda_class"].to_list() == ["field"] * 360


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": 1, "y": 2}, 'no column "z".\nThe model needs x, y, z'),
        ({"x": [1, 1], "y": [2, 2], "z": ["3", "3*"]}, r'row 2, column z: "3\*" cannot be'),
        ({"x": 1, "y": 2, "z": np.inf}, 'row 1, column z: "inf"'),
        ({"x": 1, "y": 2, "z": [[1, 2]]}, "one value in each row"),
        ({"x": [1, 2], "y": [2, 3, 4], "z": 1}, "cannot be read"),
        (np.zeros((2, 3)), "not a ndarray"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(fit, stars, table, message):
    with pytest.raises(MvpipeError, match=message):
        fit(stars).predict(table)


def test_a_column_does_not_stand_in_for_its_namesake_in_another_case(fit, stars):
    stars = stars.rename({"y": "X"})
    with pytest.raises(MvpipeError, match='no column "X"'):
        fit(stars).predict(stars.drop("X"))


def test_units_are_compared_by_meaning():
    assert all(same_unit("mas/yr", unit) for unit in ("mas.yr**-1", "mas / yr", "mas.yr-1"))
    assert not any(same_unit("mas/yr", unit) for unit in ("arcsec/yr", "mas", "furlongs?"))
    assert not same_unit("MeV", "meV")


def test_a_users_column_is_never_overwritten():
    ours = [
        class_series(name, np.array([1, -1], np.int8), ["a", "b"]) for name in ("class", "class_")
    ]
    table = beside(pl.DataFrame({"Class": [7, 8]}), ours)
    assert table.to_dict(as_series=False) == {
        "Class": [7, 8],
        "class__": ["b", None],
        "class_": ["b", None],
    }
