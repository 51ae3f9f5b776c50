import gzip

import polars as pl
import pytest

from mvpipe.catalog.text import content, fast, reader
from mvpipe.errors import MvpipeError

ROWS = [(1.5, 20.0, "a"), (-2.25, None, "b"), (3.0, 40.0, "a")]
BODY = "1.5,20,a\n-2.25,,b\n3,40,a\n"


@pytest.mark.parametrize(
    "text",
    [
        "Stars seen,,\n,,\nx,y,kind\n" + BODY + ",,\n,,\n",
        "Exported,2024-01-02,\nRows,3,\n\nx,y,kind\n" + BODY,
        "Sizes,,Other\nx,y,kind\n" + BODY,
        "# made by hand\n#x,y,kind\n" + BODY + "# the end\n",
        "```csv\nx,y,kind\n" + BODY + "```\n",
        "x,y,kind\n" + BODY.replace("\n", ",\n"),
        'x, y, kind\n1.5 , 20, "a"\n \n−2.25, ?, b\r\n3.0d+0, 40, a',
        "sep=;\nx;y;kind\n1,5;20;a\n-2,25;;b\n3;40;a\n",
        "x y kind\n1,5 20 a\n-2,25 NA b\n3 40 a\n",
        "Table of stars\nx\t\ty\tkind\n1.5\t\t20\ta\n-2.25\t-\tb\n3\t\t\t40\ta\n",
        "    x   y kind\n----- --- ----\n  1.5  20 a\n-2.25     b\n    3  40 a\n",
        "| x | y | kind |\n|---|---|---|\n| 1.5 | 20 | a |\n| -2.25 | | b |\n| 3 | 40 | a |\n",
        "% two words\nx y kind\n1.5 20 a\n-2.25 NaN b\n3 40 a\n",
        "// made today\n% x y kind\n1.5 20 a\n-2.25 NaN b\n3 40 a\n",
        "# x [mm], y [s], kind\n1.5 20 a\n-2.25 nan b\n3 40 a\n",
        "x y kind\n1.5 20 a # an odd one\n-2.25 nan b\n3 40 a #too\n",
        "x y kind\n1.5 20 a # one\n-2.25 nan b # two\n3 40 a # three\n",
        "'x','y','kind'\n1.5,20,'a'\n-2.25,,'b'\n3,40,'a'\n",
        "----- -- ----\nx     y  kind\n----- -- ----\n1.5 20 a\n-2.25 - b\n3 40 a\n----- -- ----\n",
        "sep=:\nx:y:kind\n" + BODY.replace(",", ":"),
        "+---+\n| x | y | kind |\n+---+\n|1.5|20|a|\n|-2.25||b|\n|3|40|a|\n+---+\n",
        "x,y,kind\n" + BODY + "Total,60,\n\n",
        "x,y,kind\n" + BODY + "\n(3 rows affected)\n",
        "stars\n\nx\ty\tkind\n-\t-\t----\n" + BODY.replace(",", "\t") + "[EOD]\n",
        "x   |y |kind\n----|--|----\n1.5 |20|a\n-2.25| ~|b\n3   |40|a\n==========\n",
        "x y kind\n1.5 20 a\n-2.25  b\n3 40 a\n",
        "# x,y,kind\n1.5 20 a\n-2.25 nan b\n3 40 a\n",
        "x, y, kind\n1.5\t20\ta\n-2.25\tnan\tb\n3\t40\ta\n",
        "# 1 x Position [pix]\n# 2 y Height\n# 3 kind\n1.5 20 a\n-2.25 nan b\n3 40 a\n",
    ],
)
def test_a_typed_file_gives_the_clean_table(load, text):
    _, frame, faults = load(text)
    assert (frame.columns, frame.rows(), faults) == (["x", "y", "kind"], ROWS, [])


@pytest.mark.parametrize("head", ["x,y,kind\nkm/s,(mag),\n", "#x,y,kind\n#km/s,mag,-\n"])
def test_units_are_kept(load, head):
    source, frame, _ = load(head + BODY)
    assert [column.unit for column in source.columns] == ["km/s", "mag", ""]
    assert frame.rows() == ROWS


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (BODY, ["col1", "col2", "col3"], 3),
        (",x,x\n" + BODY, ["col1", "x", "x_2"], 3),
        ('^a.*$,*,a"b\n' + BODY, ["^a.*$", "*", 'a"b'], 3),
        ('"x" "y"\n"1" 2.5 3\n"2" 3.5 4\n', ["col1", "x", "y"], 2),
        ("name,400,500,600\n" + "a,0.3,0.2,0.4\n" * 6, ["name", "400", "500", "600"], 6),
        ("Name     Vmag\nNGC 12   1.5\nM 31     3.4\n", ["Name", "Vmag"], 2),
        ("x\n1,5\n2,5\n", ["x"], 2),
        ("sep=,\nx\n1.5\n2.5\n", ["x"], 2),
        ("% fat,y,kind\n" + BODY, ["% fat", "y", "kind"], 3),
        (",0,1\n" + "".join(f"{i},0.3,0.2\n" for i in range(6)), ["col1", "0", "1"], 6),
        ("2 30 4.5  6\n3 40 5.5  7\n" * 2, ["col1", "col2", "col3", "col4"], 4),
        ("Star name\nHD 1\nHD 2\n", ["Star name"], 2),
        ("Iris data set\nx y kind\n1 2 a\n3 4 b\n", ["x", "y", "kind"], 2),
        ('"name" "x"\n"1" "HD 1" 3.5\n"4" "HD 2" 4.5\n', ["col1", "name", "x"], 2),
        ("name\tx\n1\tHD 1\t3.5\n4\tHD 2\t4.5\n", ["col1", "name", "x"], 2),
        ('"source_id"\n"1" 123\n"2" 456\n', ["col1", "source_id"], 2),
        ('"","x"\n"1","HD 1"\n"2","HD 7"\n', ["col1", "x"], 2),
        (",0\n0,123\n1,456\n", ["col1", "0"], 2),
        (",a,a\n,x,y\nname,,\nu,1.5,2.5\nv,3.5,4.5\n", ["name", "x", "y"], 2),
        (",x,y\nt,,\nu,1.5,2.5\nv,3.5,4.5\n", ["col1", "x", "y"], 3),
        ("# 1 FLUX Sum\n# 3 MAG\n1.5 2 3 4\n", ["FLUX", "FLUX_1", "MAG", "MAG_1"], 1),
        ('1.5  8  30.5\t"a b"\n2.5  6  20.5\t"c d"\n', ["col1", "col2", "col3", "col4"], 2),
        ("id,class\nVega,A\nSun,G\n", ["id", "class"], 2),
    ],
)
def test_column_names(load, text, names, rows):
    _, frame, faults = load(text)
    assert (frame.columns, len(frame), faults) == (names, rows, [])


@pytest.mark.parametrize("header", ["", "designation\n", "# name\n", "Members\n\nname\n"])
@pytest.mark.parametrize(
    "ids",
    [["007", "12", "9"], ["12"], ["Gaia DR3 123", "Gaia DR3 456"], ["HD 1", "Vega", "V* V1 Tau"]],
)
def test_a_list_of_ids_is_one_column(load, header, ids):
    names = ["designation", "name", "col1"]
    assert load(header + "\n".join(ids), names).frame.rows() == [(id,) for id in ids]


@pytest.mark.parametrize(
    ("line", "column", "reason"),
    [
        ("12.4*,1,a", "x", "not a number"),
        ("#DIV/0!,1,a", "x", "not a number"),
        ("*****,1,a", "x", "not a number"),
        ('1,"1,234",a', "y", "ambiguous"),
        ('1,2,"a', None, "ends within quotes"),
        ("1,2", None, "unclear which"),
        ("1,2,a,b", None, "more than the 3"),
    ],
)
@pytest.mark.parametrize("before", [0, 100])
def test_faults_name_their_line(load, monkeypatch, line, column, reason, before):
    monkeypatch.setattr(content, "BLOCK_BYTES", 200)
    text = "# note\nx,y,kind\n" + '1,2,"two\nlines"\n\n' * bool(before) + "1.5,2,a\n" * before
    _, frame, faults = load(text + line + "\n" + BODY * 3, rows=40)
    [(place, found, _, why)] = faults
    assert (place, found) == (f"line {text.count(chr(10)) + 1}", column)
    assert reason in why
    assert frame.dtypes == [pl.Float64, pl.Float64, pl.String]


@pytest.mark.parametrize("cell", ["bad", "2.5m", "３８", "*****"])
def test_a_bad_first_row_is_not_taken_for_units_or_names(load, cell):
    _, frame, faults = load(f"id,x\nA1,{cell}\nA2,1.5\nA3,2.5\n")
    assert frame.columns == ["id", "x"]
    assert faults == [("line 2", "x", cell, "is not a number")]


def test_a_first_row_of_numbers_is_never_dropped_quietly(load):
    rows = "1.5 2.5 3.5\n" * 6
    assert len(load("0.5 0 1\n" + rows).frame) == 7
    assert "(0, 1, 2) was taken for names" in load("0 1 2\n" + rows).source.notes[0]


def test_fortran_overflows_are_neither_names_nor_text(load):
    text = "***** ***** 1.0D+03\n1.5 ***** 2.5\n2.5 3.5 4.5\n"
    assert [fault[0] for fault in load(text).faults] == ["line 1", "line 1", "line 2"]
    assert load(text, missing=["*****"]).frame.row(0) == (None, None, 1000)


def test_single_quotes_hold_a_cell_but_apostrophes_do_not(load):
    frame = load("# name size\n'NGC 1' 5'\nBarnard's 3'\n'M 31' 2'\n").frame
    assert frame.rows() == [("NGC 1", "5'"), ("Barnard's", "3'"), ("M 31", "2'")]


def test_of_several_comments_the_one_with_a_known_name_is_the_header(load):
    assert load("# x kind\n# first draft\n1.5 a\n2.5 b\n", ["kind"]).frame.columns == ["x", "kind"]


def test_the_types_of_an_rdb_table_are_neither_units_nor_a_row(load):
    source, frame, _ = load("x\tkind\n5N\tS\n1.5\ta\n2.5\tb\n")
    assert ([column.unit for column in source.columns], len(frame)) == (["", ""], 2)


@pytest.mark.parametrize(
    ("last", "rows"), [("Total,4", 2), ("Mean:,2", 2), ("Total,", 2), ("total,2.01", 3)]
)
def test_a_last_row_is_skipped_only_if_it_sums_up(load, last, rows):
    source, frame, _ = load(f"eclipse,x\npartial,1.5\nannular,2.5\n{last}\n")
    assert (len(frame), bool(source.notes)) == (rows, rows == 2)


def test_short_whitespace_rows_need_alignment(load):
    assert load("a    b    c\n1.25 2    3\n1    2.25 3\n1    2\n").frame.row(2) == (1, 2, None)
    assert load("a   b   c\n" + "1   2   3\n" * 3 + "1   3\n").faults[0][0] == "line 5"


def test_a_name_that_starts_like_a_comment_is_not_dropped(load):
    assert load("name,x\nA,1\n#3,2\n# B,3\nC,4\nD,5\n").faults[0][:3] == ("line 3", None, "#3,2")


def test_separators_within_numbers(load):
    assert load("x;y\n1.234,5;1,234\n2,5;2\n").frame.rows() == [(1234.5, 1.234), (2.5, 2)]
    assert "ambiguous" in load("x;y\n1,5;1.234\n2,5;2\n").faults[0][3]
    assert "ambiguous" in load("x;y\n1;1,234\n2;2\n").faults[0][3]


def test_types_hold_beyond_the_sample(load, monkeypatch):
    monkeypatch.setattr(reader, "SAMPLE_BYTES", 1000)
    early = "1,,,4295806720\n" * 80_000
    _, frame, faults = load(
        "n,v,note,source\n" + early + "2.5,7.5,odd,6917528997577384321\n", rows=30_000
    )
    assert (frame.row(-1), faults) == ((2.5, 7.5, "odd", 6917528997577384321), [])


def test_a_late_integer_is_never_rounded(load, monkeypatch):
    monkeypatch.setattr(reader, "SAMPLE_BYTES", 1000)
    [(place, _, _, reason)] = load("n\n" + "1234\n" * 300_000 + f"{2**53 + 1}\n").faults
    assert (place, "too many digits" in reason) == ("line 300002", True)


@pytest.mark.parametrize("spelling", ["{}.0", "{:,}"])
def test_long_whole_numbers_are_exact_however_written(load, spelling):
    ids = [2**60 + 1, 2**62 + 1]
    text = "n;x\n" + "".join(f"{spelling.format(id)};1.5\n" for id in ids)
    assert load(text).frame["n"].to_list() == ids


def test_ids_stay_exact(load):
    frame = load(f"ID,a,b\n 007 ,{2**63 - 1},{2**64}\n1.10,,{2**64 + 1}\n", ["id"]).frame
    assert frame.rows() == [("007", 2**63 - 1, str(2**64)), ("1.10", None, str(2**64 + 1))]


@pytest.mark.parametrize("comment", ["", "# takes the careful path\n"])
def test_listed_placeholders_are_gaps(load, comment):
    text = f"x,kind\n1.5,None\n{comment}-9999.0,unknown\n2,-\n"
    rows = load(text, missing=[-9999, "unknown"]).frame.rows()
    assert rows == [(1.5, "None"), (None, None), (2, "-")]


def test_sexagesimal_coordinates_become_degrees(load):
    source, frame, faults = load(
        "RA,Dec,time\n01:30:00,-00:30:00,01:30:00\n12 00 36,+10°15'36\",02:00:00\n1:0:0,1:99:0,\n"
    )
    assert frame["RA"].to_list() == pytest.approx([22.5, 180.15, 15])
    assert frame["Dec"].to_list() == pytest.approx([-0.5, 10.26, None])
    assert frame["time"].to_list() == ["01:30:00", "02:00:00", None]
    assert [column.unit for column in source.columns] == ["deg", "deg", ""]
    assert [fault[:3] for fault in faults] == [("line 4", "Dec", "1:99:0")]


def test_quoted_line_breaks_survive_every_cut(load, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 100_000)
    note = "9,fake\n" * 300 + "end"
    text = "x,note\n" + "".join(f'{i},"{note}"\n{i},5" disk\n' for i in range(700))
    source, frame, faults = load(text, rows=500)
    assert len(source.split(500)) > 1
    assert frame.rows() == [(i, cell) for i in range(700) for cell in (note, '5" disk')]
    assert not faults


@pytest.mark.parametrize("body", ['1.5,,"a b"\r\n2,NA,\r\n', "1,5;2;a\n", "  1.5   2 a \n 3 4 b\n"])
def test_clean_blocks_take_the_fast_path(load, body):
    source, frame, _ = load("# x y kind\n" + body * 5)
    assert fast.read_clean((body * 5).encode(), source.grid.dialect, source.layout).equals(frame)


def test_overrides(load):
    text = "a::b\n1::é\n".encode("utf-16")
    frame = load(text, encoding="utf-16", separator="::", columns=["x", "y"]).frame
    assert frame.to_dicts() == [{"x": 1, "y": "é"}]


VIZIER = """#Table\tJ_1_a:
#Name: J/1/a
#Column\tCode\t(A2)\tA code\t[ucd=meta.code]
#Column\tPos\t(A8)\t? Where\t[ucd=pos.eq.ra;meta.main]
Code;Pos
 ;"h:m:s"
--;--------
01;02 00 00

#Table\tJ_1_b:
#Name: J/1/b
#Column\tV\t(F4.1)\tBrightness\t[ucd=phot.mag]
V
mag
----
 1.5
"""


def test_vizier_tables(load):
    source, frame, _ = load(VIZIER, table=1)
    assert frame.rows() == [("01", 30)]
    position = source.columns[1]
    assert (position.description, position.ucd) == ("Where", "pos.eq.ra;meta.main")
    source, frame, _ = load(gzip.compress(VIZIER.encode()), table="J/1/b")
    assert (frame.rows(), source.columns[0].unit) == ([(1.5,)], "mag")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "header but no rows"),
        ("x y z\n", "header but no rows"),
        ("id,x\n1,2,3\n4,5,6\n", "line 1: this has 2 names"),
        ("ra dec V\n" + "12 30 36.1 -00 30 00 5.5\n" * 2, "line 1: this has 3 names"),
        ("x y k\n1.5 2 red giant\n2.5 3 white dwarf\n3.5 4 red giant\n", "has 3 names"),
        ("# nothing\n", "no rows"),
        (b"x,y\n1,\xe9\n", "read.encoding"),
        (b"x,y\n" + b"1,a\n" * 600_000 + b"1,\xe9\n", "read.encoding"),
        ("x,y\n" + "1" * 2**21, "line of more than"),
        ("1," * 10_001, "limit is 10,000"),
        ("name x y\nHD 1 2.5 3.5\nHD 2 3.5 4.5\n", "line 1: this has 3 names"),
        (gzip.compress(b"x,y\n1,2\n", mtime=0)[:-9], "cut short"),
        (VIZIER, r"1 \(J/1/a\), 2 \(J/1/b\)"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(load, content, message):
    with pytest.raises(MvpipeError, match=message):
        load(content)


def test_real_irregular_rows(load, shared):
    spaces, commas = (load(shared / f"catalogs/HIP_star{end}.dat").frame for end in ("", "_commas"))
    assert spaces.equals(commas)
    assert spaces["B-V"].null_count() == 41
    _, frame, faults = load(shared / "catalogs/nbi_atlas_testbeam_2GeV_head.txt")
    places = {fault[0] for fault in faults}
    assert (len(places), len(frame) - len(places), frame.width) == (66, 24934, 11)


def test_a_first_row_of_limits_is_not_a_header(load):
    assert load("A,<1.5,<0.1\n" + "B,1.5,0.1\n" * 10).faults[0][0] == "line 1"


def test_a_column_of_names_under_its_name(load):
    names = [f"TYC 12{i}-{7 * i}-1" for i in range(9)]
    assert load("\n".join(["name", *names])).frame["name"].to_list() == names


def test_a_title_of_one_word_leaves_the_columns_apart(load):
    assert load("Stars\n100 0 A\n101 3 B\n102 7 A\n").frame.shape == (3, 3)


def test_words_for_gaps_leave_names_and_rules_alone(load):
    frame = load("X|y\n-----|-----\n1.5|2\nX|3\n", missing=["X", "-----"]).frame
    assert frame.to_dict(as_series=False) == {"X": [1.5, None], "y": [2, 3]}


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("Title,\n,\nx,y\n1,2\n3,4\n,\n# the end\n", None),
        ("x,y\n,\n1,2\n3,4\n", "line 2"),
        ('"x","y"\r\n1,2\r\n"",""\r\n3,4\r\n', "line 3"),
        ("1,2\n,\n3,4\n", "line 2"),
    ],
)
def test_an_empty_row_counts_only_between_the_header_and_the_last_row(load, text, place):
    assert load(text).source.empty_row() == place
