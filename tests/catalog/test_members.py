import numpy as np
import polars as pl
import pytest
from ingested import noise, run, saved

from mvpipe.catalog import ids
from mvpipe.errors import MvpipeError


def matched(folder, catalog_ids, others="field", **lists):
    table = {"ID": catalog_ids, "x": noise(len(catalog_ids))}
    members = {name: saved(folder, content) for name, content in lists.items()}
    return run(folder, table, id="id", members=members, others=others)


@pytest.mark.parametrize("catalog_ids", [[7, 12, 100000, 5], ["7", "12", "100000", "5"]])
@pytest.mark.parametrize(
    "content",
    [
        "id\n12\n100000\n",
        "12\n100000",
        "star\n 12 \n\n100000\n",
        "# members\np,Id\n0.5,12\n0.9,100000\n",
        "id\n12.0\n1e+05\n",
        "sep=,\nid\n12\n100000\n",
        "1.200000000000000000e+01\n1.000000000000000000e+05\n",
        {"id": [12.0, None, 100000.0]},
    ],
)
def test_lists_as_people_save_them(tmp_path, catalog_ids, content):
    result = matched(tmp_path, catalog_ids, m=content)
    assert (result.classes, result.notes) == (["field", "m", "m", "field"], "")


@pytest.mark.parametrize("header", ["", "id\n", "name\n"])
@pytest.mark.parametrize("prefix", ["HD", "HD ", "Gaia DR2 "])
def test_lists_of_names(tmp_path, header, prefix):
    names = [f"{prefix}{n}" for n in (10, 20, 30, 40)]
    result = matched(tmp_path, names, m=header + "\n".join(names[:3]))
    assert (result.classes, result.notes) == (["m", "m", "m", "field"], "")


@pytest.mark.parametrize("content", ["id\n7\n9\nTotal\n", "name,id\na,7\nb,9\nTotal,2\n"])
def test_a_total_is_no_member(tmp_path, content):
    result = matched(tmp_path, [2, 7, 9], m=content)
    assert (result.classes, result.notes) == (["field", "m", "m"], "")


def test_the_first_of_a_bare_list_of_words_is_a_member_too(tmp_path):
    result = matched(tmp_path, ["Maia", "Vega", "Atlas"], m="Maia\nAtlas\n")
    assert (result.classes, result.notes) == (["m", "field", "m"], "")


@pytest.mark.parametrize(
    ("written", "dtype"),
    [
        ([2**62 + 1, 2**62, -5], pl.Int64),
        ([2**63 + 1, 2**63, 5], pl.UInt64),
        ([2**70 + 1, 2**70, 5], pl.String),
        (["007", "7", 5], pl.String),
        (["1.10", "1.1", 5], pl.String),
        ([7, "", "M31"], pl.String),
    ],
)
def test_ids_stay_exact(tmp_path, written, dtype):
    text = "id,x\n" + "".join(f"{id},{x}.5\n" for x, id in enumerate(written))
    members = {"m": saved(tmp_path, f"id\n{written[0]}\n")}
    result = run(tmp_path, text, id="id", members=members, features=["x"], shard_rows=2)
    assert result.ids.dtype == dtype
    assert result.ids.cast(pl.String).fill_null("").to_list() == [str(id) for id in written]
    assert result.classes == ["m", "field", "field"]


def test_doubtful_ids_are_reported(tmp_path):
    result = matched(tmp_path, [1, 2, 3, 4, 4, None], b="1\n2\n2\n99\n", a="2\n3\n")
    assert result.classes == ["b", None, "a", "field", "field", "field"]
    assert result.manifest.classes[result.manifest.target] == "b"
    assert result.manifest.notes == (
        "Repeated ids in the list of b: 1, as 2.",
        "Ids on more than one member list, whose rows are left unlabelled: 1, as 2.",
        "Ids in the list of b that match no row: 1 of 3, as 99.",
        "Rows with no ID: 1.",
        "Rows that repeat an earlier row's ID: 1, as 4. All are kept.",
    )


def test_others_may_stay_unlabelled(tmp_path):
    result = matched(tmp_path, [1, 2, 3], others=None, m="1\n3\n")
    assert (result.classes, result.manifest.rows.unlabelled) == (["m", None, "m"], 1)


@pytest.mark.parametrize(
    ("catalog_ids", "content", "message"),
    [
        ([1, 2], "8\n9\n", "such as 8, 9, match no row"),
        ([1, 2], "id\nM31\n", "match no row"),
        ([1, 2], "a,b\n1,2\n", 'no column "ID"'),
        ([1, 2], "id,p\n1,0.5\n2,0.5\n3,0.5,7\n", "line 4"),
        ([1, 2], "id\n", "no ids|no rows"),
        ([6.1e17, 6.2e17], "610000000000000000\n", "rounded"),
        (np.float32([2**24 + 2, 5]), "5\n", "rounded"),
        ([1234570, 2], "id\n1.23457E+06\n", "rounded"),
        (["0042", "1234"], "42\n1234\n", 'lists "42".* has "0042"'),
        ([42, 1234], 'id\n42\n"1,234"\n', 'lists "1,234".* has "1234"'),
        (["42", "1,234"], "42\n1234\n", 'lists "1234".* has "1,234"'),
        ([42, 1234], "0042\n1234\n", 'lists "0042".* has "42"'),
    ],
)
def test_unusable_ids_stop(tmp_path, catalog_ids, content, message):
    with pytest.raises(MvpipeError, match=message):
        matched(tmp_path, catalog_ids, m=content)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
def test_repeats_are_counted_in_piles(monkeypatch, dtype):
    monkeypatch.setattr(ids, "SORTED_AT_ONCE", 100)
    values = np.random.default_rng(0).integers(-900, 900, 1000)
    batches = [pl.Series(batch).cast(dtype) for batch in np.split(values, 10)]
    assert ids.count_repeats(batches, 1000)[0] == 1000 - len(set(values))


def test_ids_that_went_through_a_spreadsheet_are_refused(tmp_path, shared):
    members = {"m": saved(tmp_path, "1\n")}
    with pytest.raises(MvpipeError, match="rounded"):
        run(tmp_path, shared / "catalogs/gaia_praesepe.xlsx", id="source_id", members=members)


@pytest.mark.parametrize("header", ["", "id\n"])
@pytest.mark.parametrize(
    "names",
    [
        ["NGC 2682 12", "NGC 2682 7", "NGC 2682 140"],
        ["TOI 100.01", "TOI 103.02", "TOI 7.01"],
        ["eta Tau", "61 Cyg A", "HD 28305", "2MASS J04283657+1910502", "Alcyone"],
    ],
)
def test_names_may_hold_spaces(tmp_path, names, header):
    result = matched(tmp_path, [*names, "Vega"], m=header + "\n".join(names))
    assert result.classes == ["m"] * len(names) + ["field"]


def test_a_vector_as_r_writes_it(tmp_path):
    result = matched(tmp_path, [1, 2, 30, 40], m='"","x"\n"1",30\n"2",40\n')
    assert result.classes == ["field", "field", "m", "m"]


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_placeholder_of_the_features_is_still_an_id(tmp_path, form):
    table = pl.DataFrame({"id": [98, 99, 100, -9], "x": [1.5, 2.5, 99, 3.5]})
    table = table.write_csv() if form == "csv" else table
    members, read = {"m": saved(tmp_path, "98\n99\n")}, {"missing": [99, -9]}
    result = run(tmp_path, table, id="id", members=members, read=read, features="x")
    assert (result.ids.to_list(), result.classes[1]) == ([98, 99, 100, None], "m")
    assert result.manifest.rows.incomplete == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [(",n_obs\n30,1\n40,2\n", 'no column "ID"'), ("30 0.9\n40 0.8\n", "has several columns")],
)
def test_a_column_of_ids_is_never_guessed(tmp_path, content, message):
    with pytest.raises(MvpipeError, match=message):
        matched(tmp_path, [1, 2, 30, 40], m=content)
