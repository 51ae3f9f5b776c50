"""What pandas, astropy and uproot write comes back as it went in."""

import numpy as np
import pandas as pd
import pytest
import uproot
from astropy.io import fits
from astropy.table import MaskedColumn, Table

from mvpipe.catalog.formats import open_source
from mvpipe.catalog.reading import read_catalog
from mvpipe.config import Read

FRAME = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "kind": ["a b", 'say "c"', "é", "a b"]})


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8", "i2"])
def test_gaps_in_fits_integers(tmp_path, dtype):
    Table({"n": MaskedColumn([1, 2, 3], mask=[0, 1, 0], dtype=dtype)}).write(tmp_path / "t.fits")
    assert read_catalog(tmp_path / "t.fits")["n"].to_list() == [1, None, 3]


def test_a_fits_null_at_the_end_of_the_range_is_a_stored_value(tmp_path):
    column = fits.Column("n", "I", null=32767, bzero=32768, array=np.array([32767, 65535], "u2"))
    fits.BinTableHDU.from_columns([column]).writeto(tmp_path / "t.fits")
    assert read_catalog(tmp_path / "t.fits")["n"].to_list() == [32767, None]


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, pd.DataFrame.to_feather])
def test_an_index_of_evenly_spaced_ids_is_a_column(tmp_path, write):
    write(FRAME.set_index(pd.RangeIndex(100, 108, 2, name="star")), tmp_path / "t")
    source = open_source(tmp_path / "t", Read()).narrowed(["star"])
    parts = [chunk.frame for span in source.split(3) for chunk in source.chunks(span)]
    assert [part["star"].to_list() for part in parts] == [[100, 102], [104, 106]]


def test_a_filtered_frame_joins_a_whole_one(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    FRAME.iloc[[0, 1, 3]].to_parquet(tmp_path / "b.parquet")
    assert read_catalog(tmp_path / "*.parquet").shape == (7, 2)


def test_text_of_no_fixed_length_in_ecsv(tmp_path):
    lists = np.array([[1], [2, 3], [], [4]], object)
    Table({"kind": FRAME["kind"].to_numpy(object), "lists": lists}).write(tmp_path / "t.ecsv")
    with pytest.warns(UserWarning, match="one value in each row: lists"):
        assert read_catalog(tmp_path / "t.ecsv")["kind"].to_list() == list(FRAME["kind"])


def test_a_dotted_name_in_an_rntuple(tmp_path):
    with uproot.recreate(tmp_path / "t.root") as file:
        file.mkrntuple("t", {"Sepal.Length": FRAME["x"].to_numpy()})
    assert read_catalog(tmp_path / "t.root")["Sepal.Length"].to_list() == list(FRAME["x"])


def test_each_format_may_spell_a_unit_its_own_way(tmp_path):
    for name in ("t.fits", "t.ecsv"):
        Table({"v": [1.5]}, units={"v": "km/s"}).write(tmp_path / name)
    assert len(read_catalog(tmp_path / "t.*")) == 2


@pytest.mark.parametrize("name", ["t.csv", "t.fits"])
def test_a_placeholder_that_went_through_single_precision(tmp_path, name):
    Table({"mag": np.array([9.5, 99.999], "f4").astype(float)}).write(tmp_path / name)
    assert read_catalog(tmp_path / name, missing=99.999)["mag"].to_list() == [9.5, None]


def test_aligned_columns_with_no_full_row(tmp_path):
    gaps = np.eye(3, dtype=bool)[np.arange(30) % 3]
    values = np.ma.array(np.random.default_rng(0).normal(0, 30, (30, 3)).round(2), mask=gaps)
    table = Table({"id": range(30), **dict(zip("xyz", values.T, strict=True))})
    table.write(tmp_path / "t.txt", format="ascii.fixed_width_two_line")
    found = read_catalog(tmp_path / "t.txt").select(*"xyz").to_numpy()
    np.testing.assert_array_equal(found, values.filled(np.nan))


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("names", [[400.5, 401, 401.5, 402], [4000, 3998, 3996, 3994]])
def test_wavelengths_name_columns(tmp_path, names, index):
    spectra = pd.DataFrame(np.random.default_rng(0).random((200, 4)), columns=names)
    spectra.to_csv(tmp_path / "t.csv", index=index)
    with pytest.warns(UserWarning, match="taken for names"):
        assert len(read_catalog(tmp_path / "t.csv")) == 200


def test_a_first_row_of_measurements_is_never_taken_for_wavelengths(tmp_path):
    random = np.random.default_rng(0)
    for _ in range(60):
        rows, columns = random.integers([6, 3], [40, 6])
        x = random.uniform(1, 9, columns) + random.normal(0, 0.4, (rows, columns))
        magnitudes = 15 - random.normal(0.3, 0.3, (rows, 9)).cumsum(axis=1)
        for table in (x, magnitudes + random.normal(size=(rows, 1))):
            np.savetxt(tmp_path / "t.txt", table, "%.1f")
            assert len(read_catalog(tmp_path / "t.txt")) == rows


@pytest.mark.parametrize("word", ["nd", "m", "missing"])
@pytest.mark.parametrize("header", [True, False])
def test_a_first_row_of_gaps_is_neither_names_nor_units(tmp_path, word, header):
    frame = pd.DataFrame({"x": [None, 1.5, 2.5, 3.5], "y": [None, 4.5, 0.5, 1.5]})
    frame.to_csv(tmp_path / "t.csv", index=False, header=header, na_rep=word)
    assert read_catalog(tmp_path / "t.csv", missing=word).rows()[:2] == [(None, None), (1.5, 4.5)]


def test_a_rule_above_the_names_is_not_the_header(tmp_path):
    Table({"name": ["a", "b"], "mag": [1.5, 2.5], "N": [3, 4]}).write(
        tmp_path / "t", format="ascii.rst"
    )
    assert read_catalog(tmp_path / "t").row(1, named=True) == {"name": "b", "mag": 2.5, "N": 4}
