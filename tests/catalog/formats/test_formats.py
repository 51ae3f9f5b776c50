import bz2
import gzip
import lzma
import pickle
import zipfile

import awkward
import numpy as np
import polars as pl
import pytest
import uproot
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from hypothesis import given, settings
from hypothesis import strategies as st

from mvpipe.catalog.formats import expand, files, open_source
from mvpipe.catalog.inspection import inspect_catalog
from mvpipe.catalog.reading import read_catalog
from mvpipe.config import Read
from mvpipe.errors import MvpipeError

ASTROPY = {
    "parquet": {"format": "parquet"},
    "fits": {"format": "fits"},
    "tabledata": {"format": "votable"},
    "binary2": {"format": "votable", "tabledata_format": "binary2"},
    "ecsv": {"format": "ascii.ecsv"},
    "ipac": {"format": "ascii.ipac"},
    "mrt": {"format": "ascii.mrt"},
}
FORMATS = [*ASTROPY, "arrow", "stream", "tree", "rntuple"]


def random_table(seed, rows):
    rng = np.random.default_rng(seed)
    x = rng.normal(0, 50, rows).round(3)
    x[1:][rng.random(rows - 1) < 0.2] = np.nan
    ids, kinds = rng.integers(2**62, 2**63 - 1, rows), rng.choice(["a b", "star"], rows)
    return pl.DataFrame({"id": ids, "x": x, "kind": kinds}).fill_nan(None)


def write(frame, format, path):
    arrays = {column.name: column.to_numpy() for column in frame}
    if format in ASTROPY:
        x = MaskedColumn(arrays["x"], mask=np.isnan(arrays["x"]), unit="mag", description="Light")
        table = Table({**arrays, "x": x, "kind": arrays["kind"].astype(str)})
        table.write(path, **ASTROPY[format])
    elif format == "arrow":
        frame.write_ipc(path, compression="zstd")
    elif format == "stream":
        frame.write_ipc_stream(path)
    else:
        arrays["kind"] = awkward.Array(frame["kind"].to_list())
        with uproot.recreate(path) as file:
            (file.mktree if format == "tree" else file.mkrntuple)("events", arrays)
    return path


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=5)
@given(seed=st.integers(0, 99), rows=st.integers(1, 60), step=st.integers(7, 40), zip=st.booleans())
def test_a_random_table_reads_back_in_any_spans(tmp_path_factory, format, seed, rows, step, zip):
    frame = random_table(seed, rows)
    path = write(frame, format, tmp_path_factory.mktemp("t") / "é [1]")
    if zip:
        path.write_bytes(gzip.compress(path.read_bytes()))
    source = pickle.loads(pickle.dumps(open_source(path, Read())))
    chunks = [chunk.frame for span in source.split(step) for chunk in source.chunks(span)]
    assert pl.concat(chunks).to_dicts() == frame.to_dicts()
    if format in ASTROPY:
        assert source.columns[1].unit == "mag"
        assert source.columns[1].description == ("" if format == "ipac" else "Light")


@pytest.mark.parametrize("format", ["parquet", "fits", "tabledata", "binary2", "arrow", "tree"])
def test_a_truncated_file_is_refused(tmp_path, format):
    path = write(random_table(0, 2000), format, tmp_path / "t")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(MvpipeError, match="cut short"):
        read_catalog(path)


@pytest.mark.filterwarnings("ignore:.*Left out")
def test_fits_unsigned_ids_nulls_arrays_and_coordinates(tmp_path):
    columns = {
        "id": np.array([2**64 - 1, 3], "u8"),
        "n": MaskedColumn([1, 2], mask=[True, False]),
        "m": np.array([99.999, 1], "f4"),
        "dec": ["-00:30:00", "+01:15:00"],
        "spectrum": np.zeros((2, 3)),
    }
    Table(columns).write(path := tmp_path / "t.fits")
    rows = [(2**64 - 1, None, None, -0.5), (3, 2, 1, 1.25)]
    assert read_catalog(path, missing=99.999).rows() == rows
    assert read_catalog(path, columns=list("abcd")).columns == list("abcd")
    assert "spectrum" in inspect_catalog(path).notes[0]


def test_scaled_fits_columns_agree_with_astropy(tmp_path):
    stored = np.array([-300, 7, -99], "i2")
    hdu = fits.BinTableHDU.from_columns([fits.Column(n, "I", null=-99, array=stored) for n in "ab"])
    hdu.header.update(TSCAL1=0.25, TZERO1=10.5, TZERO2=1000)
    hdu.writeto(path := tmp_path / "t.fits")
    assert read_catalog(path).rows() == [*map(tuple, fits.getdata(path)[:2]), (None, None)]


def test_fits_text_follows_the_encoding(tmp_path):
    Table({"name": [b"C\xe9ph", b"M31"]}).write(path := tmp_path / "t.fits")
    with pytest.raises(MvpipeError, match=r"Set read\.encoding"):
        read_catalog(path)
    assert read_catalog(path, encoding="latin-1")["name"].to_list() == ["Céph", "M31"]


def test_fits_text_ends_at_the_first_nul(tmp_path):
    Table({"name": [b"ab_\xff", b"full"], "x": [1, 2]}).write(path := tmp_path / "t.fits")
    for rubbish in (b"\xff", b"z"):
        (cut := tmp_path / "u.fits").write_bytes(
            path.read_bytes().replace(b"ab_\xff", b"ab\0" + rubbish)
        )
        assert read_catalog(cut)["name"].to_list() == ["ab", "full"]


def test_ecsv_cells_may_span_lines_and_no_row_is_lost_as_a_comment(tmp_path):
    cells = ["a\n# b\n\nc", 'd "e"']
    Table({"text": cells, "x": [1, 2]}).write(path := tmp_path / "t.ecsv")
    path.write_text(text := path.read_text() + "# the end\n")
    assert read_catalog(path)["text"].to_list() == cells
    path.write_text(text + "#3 3\n")
    with pytest.raises(MvpipeError, match="a comment or a row"):
        read_catalog(path)


@pytest.mark.filterwarnings("ignore:.*Left out")
def test_root_leaf_lists_become_columns_and_jagged_branches_are_left_out(tmp_path, monkeypatch):
    with uproot.recreate(path := tmp_path / "t.root") as file:
        file.mktree("t", {"p": np.float32([[1, 2], [3, 4]]), "jet": awkward.Array([[1.5, 2], []])})
    assert read_catalog(path).to_dicts() == [{"njet": 2}, {"njet": 0}]
    assert "p, jet" in inspect_catalog(path).notes[0]
    # uproot writes no leaf list, but p has the bytes of "x/F:y/F".
    usual, leaves = uproot.TBranch.interpretation, uproot.AsDtype([("x", ">f4"), ("y", ">f4")])
    coding = property(lambda branch: leaves if branch.name == "p" else usual.fget(branch))
    monkeypatch.setattr(uproot.TBranch, "interpretation", coding)
    assert read_catalog(path).row(1, named=True) == {"p.x": 3, "p.y": 4, "njet": 0}


def votable(path, data):
    fields = '<FIELD name="n" datatype="int"/><FIELD name="x" datatype="float"/>'
    table = f"<TABLE>{fields}<DATA>{data}</DATA></TABLE>"
    path.write_text(f'<VOTABLE version="1.1"><RESOURCE>{table}</RESOURCE></VOTABLE>')
    return path


def test_a_bad_votable_cell_is_located_and_an_empty_integer_is_a_gap(tmp_path):
    rows = "<TABLEDATA>\n<TR><TD/><TD>1</TD></TR>\n<TR><TD>2</TD><TD>1.5*</TD></TR></TABLEDATA>"
    path = votable(tmp_path / "t.xml", rows)
    with pytest.raises(MvpipeError, match=r'line 3, column x: "1.5\*" is not a number'):
        read_catalog(path)
    assert read_catalog(path, missing="1.5*").rows() == [(None, 1), (2, None)]
    assert "Unreadable cells or rows: 1" in str(inspect_catalog(path))


def test_links_and_oversized_files_are_refused(tmp_path, monkeypatch):
    link = (tmp_path / "rows.bin").as_uri()
    path = votable(tmp_path / "t.xml", f'<BINARY><STREAM href="{link}"/></BINARY>')
    with pytest.raises(MvpipeError, match="follows no link"):
        read_catalog(path)
    with pytest.raises(MvpipeError, match="is a URL"):
        expand([link], Read())
    monkeypatch.setattr(files, "MOST_BYTES_IN_MEMORY", 100)
    with pytest.raises(MvpipeError, match="the limit"):
        read_catalog(path)


def test_a_readme_gives_nulls_and_misplaced_numbers_are_faults(tmp_path):
    (tmp_path / "ReadMe").write_text(
        "Byte-by-byte Description of file: t.dat\n"
        " 1- 2 I2   --- N Number\n 4- 7 F4.1 mag V *?=99.9 Light between\n     2 and 24um (2)\n"
    )
    (path := tmp_path / "t.dat").write_text(" 1 99.9\n 2 12.5\n")
    assert read_catalog(path).rows() == [(1, None), (2, 12.5)]
    path.write_text(" 1 99.9\n 2-12.5\n")
    with pytest.raises(MvpipeError, match=r"line 2.*runs out of its column"):
        read_catalog(path)


@pytest.mark.parametrize(
    "heading",
    [
        "Byte-per-byte Description of file: t.dat",
        "Byte-by-byte Description of file: t",
        "Byte-by-byte Description of file: s.dat\n     t.dat u.dat",
    ],
)
def test_readme_variants_and_a_short_file(tmp_path, heading):
    (tmp_path / "ReadMe").write_text(f"t.dat 3 5 Stars\n{heading}\n 1 I1 - N\n 2- 3 I2 mag V\n")
    (path := tmp_path / "t.dat").write_text("\ufeff112\n213\n")
    with pytest.warns(UserWarning, match="has 2 rows, but its ReadMe lists 5"):
        assert read_catalog(path).rows() == [(1, 12), (2, 13)]
    assert "cut short" in str(inspect_catalog(path))


@pytest.mark.parametrize("last", ["A5", "F5.2"])
def test_a_cds_file_cut_within_any_record_is_refused(tmp_path, last):
    (tmp_path / "ReadMe").write_text(
        f"t.dat 8 4 Stars\nByte-by-byte Description of file: t.dat\n 1-2 I2 - N\n 4-8 {last} - V\n"
    )
    text = "11 10.25\n12 11.25\n13 12.25\n14 13.25\n"
    for size in (size for size in range(len(text)) if 0 < size % 9 < 8):
        (path := tmp_path / "t.dat").write_text(text[:size])
        with pytest.raises(MvpipeError, match="cut short"):
            read_catalog(path)
    path.write_text(text[:-1])
    assert len(read_catalog(path)) == 4


@pytest.mark.parametrize("format", ["csv", "fits", "parquet", "ecsv"])
def test_packed_files(tmp_path, format):
    frame, path = random_table(0, 20), tmp_path / "t"
    frame.write_csv(path) if format == "csv" else write(frame, format, path)
    (tmp_path / "t.bz2").write_bytes(bz2.compress(path.read_bytes()))
    (tmp_path / "t.xz").write_bytes(lzma.compress(path.read_bytes()))
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, "data/t")
        archive.writestr("__MACOSX/data/._t", "")
    for ending in ("bz2", "xz", "zip"):
        assert read_catalog(f"{path}.{ending}").rows() == frame.rows()
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("notes.txt", "")
    with pytest.raises(MvpipeError, match=r"2 files \(data/t, notes.txt\)"):
        read_catalog(tmp_path / "t.zip")


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (lambda table, path: table.to_pandas().to_json(path), "JSON"),
        (lambda table, path: table.write(path, format="ascii.html"), "HTML"),
        (lambda table, path: table.write(path, format="ascii.latex"), "LaTeX"),
        (lambda table, path: np.save(path, table.as_array()), "NumPy"),
        (lambda table, path: table.to_pandas().to_pickle(path), "pickle"),
    ],
)
def test_other_formats_are_named(tmp_path, write, name):
    write(Table({"x": [1.5, 2.5], "y": [3, 4]}), path := tmp_path / "t.npy")
    with pytest.raises(MvpipeError, match=f"{name}.*which mvpipe does not read"):
        read_catalog(path)


def test_a_negative_zero_keeps_its_sign(tmp_path):
    (path := tmp_path / "t.csv").write_text("DEd,DEm\n-00,30\n+01,30\n")
    assert np.signbit(read_catalog(path)["DEd"].to_numpy()).tolist() == [True, False]


def test_globs_are_sorted_and_whole_numbers_are_integers(tmp_path):
    (tmp_path / "b.csv").write_text("n,x\n2,2.0\n")
    (tmp_path / "a.csv").write_text("n,x\n1,1.0\n")
    table = read_catalog(tmp_path / "*.csv")
    assert (table.rows(), table.dtypes) == ([(1, 1), (2, 2)], [pl.Int64, pl.Float64])
    with pytest.raises(MvpipeError, match="listed twice"):
        read_catalog([tmp_path / "*.csv", tmp_path / "a.csv"])
    with pytest.raises(MvpipeError, match="No file matches"):
        read_catalog(tmp_path / "*.fits")


def test_codes_keep_their_leading_zeros(tmp_path):
    (path := tmp_path / "t.csv").write_text("code,RAh\n00501,03\n10001,12\nNA,00\n")
    assert read_catalog(path).rows() == [("00501", 3), ("10001", 12), (None, 0)]
