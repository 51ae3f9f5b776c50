import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from astropy.table import Table
from polars.testing import assert_frame_equal
from sql import queries, run

from mvpipe.catalog.reading import read_catalog
from mvpipe.errors import MvpipeError
from mvpipe.stages.export import export
from mvpipe.stages.predict import predict, predict_row


@pytest.fixture
def scored(saved, tmp_path):
    def scored(*catalog, **read):
        output = tmp_path / "a [b] {c}" / "é*.parquet"
        predict(saved, [str(path) for path in catalog], output, read)
        return pl.read_parquet(output, glob=False)

    return scored


def written(path, table, **units):
    if path.suffix in (".csv", ".parquet"):
        getattr(table, f"write_{path.suffix[1:]}")(path)
    else:
        columns = {c.name: c.to_list() for c in table}
        Table(columns, units=units).write(path, format="votable" if path.suffix == ".vot" else None)
    return path


@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
@pytest.mark.parametrize("suffix", ["csv", "parquet", "fits", "vot", "ecsv"])
def test_a_file_scores_as_its_frame_does(fit, stars, scored, tmp_path, suffix):
    stars = stars.rename({"x": "^x.*$", "star": "QDA_class"})
    stars = stars.with_columns(y=stars["y"].scatter(5, -9999), z=stars["z"].scatter(6, np.nan))
    features = ["^x.*$", "y", "z"]
    model = fit(stars, id="QDA_class", features=features, read={"missing": -9999})
    scores = scored(written(tmp_path / f"stars.{suffix}", stars))
    assert_frame_equal(scores, model.predict(stars))
    assert scores.columns[:3] == ["QDA_class", "features_used", "qda_class_"]
    assert scores["features_used"][4:8].to_list() == [3, 2, 2, 3]


def test_rows_keep_their_order_and_the_bytes_ignore_the_threads(fit, saved, stars, tmp_path):
    model = fit(stars, where="x > -3")
    many = stars["x", "y", "z"].sample(300_000, with_replacement=True, seed=0)
    written(tmp_path / "a.parquet", many)
    written(tmp_path / "b.parquet", many[:0])
    written(tmp_path / "c.csv", stars)
    code = (
        "import sys; from pathlib import Path; from mvpipe.stages.predict import predict\n"
        "predict(Path('model.json'), ['[ab].parquet', 'c.csv'], Path(sys.argv[1]), {})"
    )
    for threads in "13":
        limits = {"POLARS_MAX_THREADS": threads, "OPENBLAS_NUM_THREADS": threads}
        command = [sys.executable, "-c", code, f"{threads}.parquet"]
        subprocess.run(command, cwd=tmp_path, env=os.environ | limits, check=True)
    assert (tmp_path / "1.parquet").read_bytes() == (tmp_path / "3.parquet").read_bytes()
    expected = model.predict(pl.concat([many, stars["x", "y", "z"]]))
    assert_frame_equal(pl.read_parquet(tmp_path / "1.parquet"), expected)


@pytest.mark.parametrize("ids", [[1, 2**62 + 1], [1, 2**63 + 1], ["1", "007"]])
def test_ids_stay_exact(fit, stars, scored, tmp_path, ids):
    fit(stars, id="star")
    for number, id in enumerate(ids):
        (tmp_path / f"{number}.csv").write_text(f"star,x,y,z\n{id},1,2,3\n")
    assert scored(tmp_path / "?.csv")["star"].to_list() == ids
    (tmp_path / "2.csv").write_text("x,y,z\n1,2,3\n")
    with pytest.raises(MvpipeError, match=r"2\.csv does not"):
        scored(tmp_path / "?.csv")


def test_a_feature_may_be_derived_from_the_id(fit, stars, scored, tmp_path):
    path = written(tmp_path / "stars.csv", stars)
    model = fit(path, id="star", derive={"last": "star % 7"}, features=["x", "last"])
    assert_frame_equal(scored(path), model.predict(stars))


def test_csv_is_safe_in_a_spreadsheet(fit, saved, stars, tmp_path):
    stars = stars.with_columns(pl.col("kind").replace("cluster", "=1+1"))
    expected = fit(stars, id="star").predict(stars)
    predict(saved, [str(written(tmp_path / "in.csv", stars))], tmp_path / "out.CSV", {})
    found = pl.read_csv(tmp_path / "out.CSV")
    assert set(found["qda_class"]) == {"'=1+1", "field", "stream"}
    assert_frame_equal(found.drop("qda_class"), expected.drop("qda_class"), check_dtypes=False)


def test_units_must_agree_where_both_are_stated(fit, stars, scored, tmp_path):
    fit(written(tmp_path / "a.vot", stars, x="mas/yr"), derive={"w": "2 * x"}, features=["w", "y"])
    assert len(scored(written(tmp_path / "b.ecsv", stars, x="mas/yr", y="m"))) == 360
    with pytest.raises(MvpipeError, match=r"c\.ecsv: x is in arcsec / yr, but the model was"):
        scored(written(tmp_path / "c.ecsv", stars, x="arcsec/yr"))


def test_a_new_placeholder_is_not_scored_as_a_value(fit, stars, scored, tmp_path):
    fit(stars)
    path = written(tmp_path / "new.csv", stars.with_columns(x=stars["x"].scatter(1, -9999)))
    with pytest.raises(MvpipeError, match="column x: -9999 looks like a placeholder"):
        scored(path)
    assert scored(path, missing=["-9999"])["features_used"][1] == 2
    wide = pl.DataFrame({"x": [1.0, 80.5, 99.9], "y": 9.9, "z": 0})
    assert set(scored(written(tmp_path / "wide.csv", wide))["features_used"]) == {3}


def test_a_failure_leaves_every_file_as_it_was(fit, saved, stars, tmp_path):
    fit(stars)
    folder = tmp_path / "files"
    folder.mkdir()
    good, old = written(folder / "good.csv", stars), written(folder / "old.parquet", stars)
    (folder / "link.csv").symlink_to(good)
    (folder / "bad.csv").write_text("x,y,z,other\n" + "1,2,3,4\n" * 50 + "1,2,3,4*\n1,2*,3,4\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for output, message in [
        (old, r'bad\.csv, line 53, column y: "2\*" is not a number'),
        (folder / "link.csv", "is also an input"),
        (folder / "out.fits", r"\.parquet or \.csv"),
        (old / "out.csv", "cannot be written"),
    ]:
        with pytest.raises(MvpipeError, match=message):
            predict(saved, [str(good), str(folder / "bad.csv")], output, {})
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_invalid_rows_can_be_left_unscored(fit, saved, stars, tmp_path):
    stars = stars.with_columns(error=0.1).rename({"z": "^z$"})
    model = fit(stars, id="star", features=["x", "^z$"], uncertainties={"x": "error"})
    lines = ["1,1,2,0.1,a", "2,1*,2*,0.1,a", "3,1,2,-1,a", "4,1,2,0.1,a,b", "5,1,,0.1,a"]
    good = ["6,1,2,0.1,a"] * 50
    (path := tmp_path / "new.csv").write_text("\n".join(["star,x,^z$,error,other", *good, *lines]))
    predict(saved, [str(path)], tmp_path / "out.parquet", {}, quarantine=True)
    scores = pl.read_parquet(tmp_path / "out.parquet")[50:]
    assert scores["features_used"].to_list() == [2, 0, 0, 0, 1]
    assert scores["qda_class"].is_null().to_list() == [False, True, True, True, False]
    assert scores["invalid"][:3].to_list() == [
        None,
        'column x: "1*" is not a number',
        'column error: "-1.0" cannot be an uncertainty',
    ]
    assert scores["invalid"][3].startswith('"4,1,2,0.1,a,b" has')
    expected = model.predict({"star": 1, "x": 1, "^z$": 2, "error": 0.1})
    assert_frame_equal(scores[0].drop("invalid"), expected)


def test_a_typed_row(fit, saved, stars):
    model = fit(stars.rename({"x": "RA", "y": "a,b=c"}), id="star")
    scores = model.predict({"RA": 1.5, "a,b=c": -1, "z": None}).row(0, named=True)
    text = predict_row(saved, " ra = 00:06:00, a,b=c=−1, z=")
    assert text.startswith(f"QDA class: {scores['qda_class']}\n")
    names = ("qda_log_posterior_field", "qda_distance_squared_field", "typicality_field")
    numbers = next(line for line in text.splitlines() if line.startswith("field")).split()[2:]
    assert list(map(float, numbers)) == pytest.approx([scores[name] for name in names], rel=1e-5)
    assert "2 of 3 features" in text and "unlike" not in text
    assert "unlike every class" in predict_row(saved, "RA=1,a,b=c=999,z=0")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x=1,y=2", 'no column "z"'),
        ("x=1,y=2,z=3,5", "a point for decimals"),
        ("x=1,y=2,z=3,x=4", "x twice"),
        ("x=1,y=2,z=three", '"three" cannot be'),
        ("x=,y=nan,z=", "no value for any feature"),
    ],
)
def test_a_mistyped_row_is_refused(fit, saved, stars, row, message):
    fit(stars)
    with pytest.raises(MvpipeError, match=message):
        predict_row(saved, row)


def test_the_new_star_of_the_hyades(fit, saved, shared):
    members = {"Hyades": str(shared / "reference/hyades_members.csv")}
    catalog = shared / "catalogs/HIP_star.dat"
    fit(catalog, id="HIP", members=members, features=["RA", "DE", "pmRA", "pmDE"])
    lines = predict_row(saved, "RA=170,DE=3.1,pmRA=5.4,pmDE=-2").splitlines()
    assert lines[0] == "QDA class: field"
    assert float(lines[3].split()[2]) == pytest.approx(-795.16636 + 18.55803, abs=5e-4)
    script = queries(export(saved))
    star = pl.DataFrame({"HIP": 0, "RA": 170, "DE": 3.1, "pmRA": 5.4, "pmDE": -2})
    functions = run(script["functions"], star).row(0)[1:]
    assert functions == pytest.approx((-795.16636, -18.55803), abs=5e-6)
    assert len(run(script["class"], read_catalog(catalog))) == 108 + 2


def test_a_placeholder_of_the_features_is_still_an_id(fit, stars, scored, tmp_path):
    stars = stars.with_columns(star=np.arange(360))
    fit(stars, id="star", read={"missing": 99})
    assert scored(written(tmp_path / "t.csv", stars))["star"].equals(stars["star"])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_empty_row_cannot_shift_the_numbers_of_the_others(fit, stars, scored, tmp_path, suffix):
    fit(stars, features=["x", "y"])
    frame, path = stars.select("x", "y")[:9].to_pandas(), tmp_path / f"t.{suffix}"
    write = getattr(frame, "to_csv" if suffix == "csv" else "to_excel")
    frame.iloc[8] = np.nan
    write(path, index=False)
    assert len(scored(path)) == 8
    frame.iloc[2] = np.nan
    write(path, index=False)
    with pytest.raises(MvpipeError, match="4 has only empty cells"):
        scored(path)


def test_an_empty_row_is_a_blank_line_where_an_id_is_derived(fit, stars, scored, tmp_path):
    stars = stars.with_columns(star=pl.format("s{}", "star"))
    fit(stars, id="name", derive={"name": "UPPER(star)"}, features=["x", "y"])
    (path := tmp_path / "t.csv").write_text("star,x,y\ns1,0.5,1.5\n,,\ns2,1.5,0.5\n")
    assert scored(path)["name"].to_list() == ["S1", "S2"]
