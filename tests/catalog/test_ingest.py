import hashlib
import json
import subprocess
import sys
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st
from ingested import noise, run, saved

from mvpipe.catalog import parts
from mvpipe.catalog.formats import open_source
from mvpipe.config import Read
from mvpipe.errors import MvpipeError

MIXED = "x,y,k\n1.5,1,a\n2.5,,a\n-3,1,b\n4.5,oops,b\n5.5,2,\n6.5,7, b \n700,3,a\n8.5,4,a\n"
FATES = {"where": "X > 0", "ranges": {"x": [None, 99]}, "on_invalid": "quarantine"}


def test_every_row_is_accounted_for(tmp_path):
    result = run(tmp_path, MIXED, label="K", features=["x", "Y"], **FATES)
    manifest = result.manifest
    assert astuple(manifest.rows) == (8, 1, 2, 1, 1, 3)
    assert (manifest.counts, manifest.incomplete) == ((2, 1), (1, 0))
    assert manifest.gaps == {"x": (0, 0), "y": (1, 0)}
    assert (result.ids.name, result.ids.to_list()) == ("row", [1, 2, 5, 6, 8])
    assert result.classes == ["a", "a", None, "b", "a"]
    assert result.rows.label.tolist() == [0, -1, -1, 1, 0]
    assert result.rows.rank.tolist() == [0, -1, -1, 0, 1]
    assert result.invalid["place", "column", "x"].rows() == [
        ("line 5", "y", 4.5),
        ("line 8", "x", 700),
    ]


@settings(max_examples=6)
@given(seed=st.integers(0, 99), shard_rows=st.integers(7, 60))
def test_nothing_depends_on_the_shards(tmp_path_factory, seed, shard_rows):
    folder, rng = tmp_path_factory.mktemp("shards"), np.random.default_rng(seed)
    table = pl.DataFrame(
        {
            "x": rng.normal(size=80),
            "ra": np.where(rng.random(80) < 0.1, np.nan, rng.normal(0, 9, 80) % 360),
            "k": np.sort(rng.choice(["", "a", "b", "c"], 80)),
        }
    )
    options = {
        "catalog": saved(folder, table),
        "label": "k",
        "where": "x < 1",
        "ranges": {"x": [-1.5, None]},
        "on_invalid": "quarantine",
    }
    whole, split = run(folder, **options), run(folder, **options, shard_rows=shard_rows)
    assert len(whole.parts) == 1 < len(split.parts)
    assert replace(split.manifest, shards=()) == replace(whole.manifest, shards=())
    for field in ("x", "label", "position", "rank"):
        np.testing.assert_array_equal(getattr(split.rows, field), getattr(whole.rows, field))
    assert split.ids.equals(whole.ids) and split.invalid.equals(whole.invalid)
    assert whole.rows.x[:, 0].tolist() == table["x"].gather(whole.ids - 1).to_list()


def test_ranks_positions_and_ids_run_on_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "BATCH_ROWS", 16)
    k = np.random.default_rng(0).integers(0, 3, 100)
    result = run(tmp_path, {"x": noise(100), "k": k}, label="k", shard_rows=60)
    assert result.rows.rank.tolist() == [(k[:i] == k[i]).sum() for i in range(100)]
    assert result.rows.positions.tolist() == (result.ids - 1).to_list() == list(range(100))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (MIXED, {}, r'line 5, column y: "oops" is not a number.\n.*quarantine'),
        ({"x": [1.0, np.inf]}, {}, 'row 2, column x: "inf" is not finite'),
        ({"x": [1.0, 0.0]}, {"derive": {"y": "LN(x)"}}, "row 2, column y: .* not finite"),
        ({"RA": [1.0, 2.0], "Dec": [5.0, -91.0]}, {}, "row 2, column Dec: .* declination"),
        ({"x": [1.0, 2.0], "e_x": [-1.0, 2.0]}, {}, "row 1, column e_x: .* negative"),
        ({"x": [1, 20]}, {"ranges": {"X": [0, 9.5]}}, '"20" is outside its range, 0 to 9.5'),
        ({"pmra": [1.0]}, {"features": ["pm_ra"]}, 'features: .* Did you mean "pmra"'),
        ({"x": [1.0], "s": ["a"]}, {"features": ["s"]}, "s is not numeric"),
        ({"x": [1.0]}, {"features": ["x", "X"]}, "listed twice"),
        ({"x": [1.0], "k": [1]}, {"label": "k", "features": ["k"]}, "k is the label"),
        ({"x": [1.0]}, {"where": "x + 1"}, "true or false"),
        ({"x": [1.0]}, {"where": "x > 5"}, "No row .* is left"),
        (pl.DataFrame(schema={"x": pl.Float64}), {}, "has no rows"),
        ({"x": noise(9) * 1e200}, {}, "cannot be squared"),
        ({"x": [1.0]}, {}, "no column to analyse: x is constant"),
        ({"x": [1.0, 2.0], "k": ["", " "]}, {"label": "k"}, "no row has a label"),
        ({"x": [1.0, 2.0], "k": ["b", "B"]}, {"label": "k"}, r'"B" and "b"(.|\n)*LOWER\(k\)'),
        ({"x": noise(300), "k": range(300)}, {"label": "k"}, "more than 200 classes"),
        ({"x": noise(4), "k": [*"aabb"]}, {"label": "k", "target": "c"}, 'no class "c"'),
        (
            {"x": [1.0, 2, 3, None, None], "k": [*"aabbb"]},
            {"label": "k", "features": ["x"]},
            "cost the class b 2 of its 3 rows, which lack x in 2",
        ),
        ({f"x{i}": noise(3, i) for i in range(1001)}, {}, "limit is 1,000"),
        (
            {"k": range(20), **{f"x{i}": noise(20) for i in range(450)}},
            {"label": "k", "features": [f"x{i}" for i in range(450)]},
            "at most 4,000,000",
        ),
    ],
)
def test_faults_stop_with_their_cause(tmp_path, table, options, message):
    with pytest.raises(MvpipeError, match=message):
        run(tmp_path, table, **options)


def test_the_environment_cannot_turn_validation_off(tmp_path):
    from pandera.config import config_context

    with config_context(validation_enabled=False), pytest.raises(MvpipeError, match="finite"):
        run(tmp_path, {"x": [1.0, np.inf]})


def test_lookalike_names_get_no_limits(tmp_path):
    table = {
        "Nov": [1.0, 95],
        "Dec": [120.0, 3],
        "e_px": [-4.0, 2],
        "T": [1.0, 2],
        "E_T": [-1.0, 5],
    }
    assert run(tmp_path, table).manifest.features.names == tuple(table)


def test_without_labels_there_is_one_class(tmp_path):
    manifest = run(tmp_path, {"x": noise(5)}).manifest
    assert (manifest.classes, manifest.labelled, manifest.counts) == (("all",), False, (5,))


def test_labels_are_joined_and_numbers_named_plainly(tmp_path):
    table = {"x": noise(4), "n": [1.0, 1.0, 2.5, None], "s": ["a ", "a", "b", "b"]}
    assert run(tmp_path, table, label=["n", "s"]).classes == ["1_a", "1_a", "2.5_b", None]


def test_a_label_and_an_id_of_a_text_file_work_as_numbers(tmp_path):
    text = "id,k,x\n" + "".join(f"{2**60 + i},{i % 3},{i}.5\n" for i in range(9))
    result = run(tmp_path, text, id="id", label="k", where=f"k < 2 AND id <> {2**60 + 1}")
    assert (result.ids - 2**60).to_list() == [0, 3, 4, 6, 7]


@pytest.mark.parametrize(
    ("labels", "given", "expected"),
    [
        (["a"] * 5 + ["b"] * 3 + ["c"], None, "b"),
        (["Signal"] * 6 + ["b"] * 3, None, "Signal"),
        (["a"] * 5 + ["b"] * 3 + ["c"], "C", "c"),
    ],
)
def test_target(tmp_path, labels, given, expected):
    manifest = run(tmp_path, {"x": noise(9), "k": labels}, label="k", target=given).manifest
    assert manifest.classes[manifest.target] == expected


def test_small_files_share_a_shard_and_may_each_hold_a_class(tmp_path):
    first = saved(tmp_path, {"x": [1, 5], "y": [2.0, 4.0]})
    second = saved(tmp_path, {"y": [3.0, 1.0], "x": [0.5, 2.5]})
    result = run(tmp_path, catalog={"s": first, "b": second})
    assert (len(result.parts), result.classes) == (1, [*"ssbb"])
    assert result.rows.x.tolist() == [[1, 2], [5, 4], [0.5, 3], [2.5, 1]]
    digest = hashlib.sha256(Path(first).read_bytes()).hexdigest()
    assert result.manifest.inputs[0].checksum == f"sha256:{digest}"
    with pytest.raises(MvpipeError, match="listed twice"):
        run(tmp_path, catalog={"s": first, "b": first})


def ecsv(unit):
    column = f"{{name: x, unit: {unit}, datatype: float64}}"
    return f"# %ECSV 1.0\n# ---\n# datatype:\n# - {column}\nx\n1.5\n2.5\n"


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"x": [1.0]}, {"x": [1.0], "y": [2.0]}, "only one has the columns y"),
        ({"x": [1.0]}, {"x": ["a"]}, "x holds Float64 and String"),
        (ecsv("mas"), ecsv("deg"), "x is in mas and in deg"),
    ],
)
def test_files_that_disagree_stop(tmp_path, first, second, message):
    with pytest.raises(MvpipeError, match=message):
        run(tmp_path, catalog=[saved(tmp_path, first), saved(tmp_path, second)])


def test_a_column_may_be_empty_in_one_file(tmp_path):
    files = [saved(tmp_path, text) for text in ("x,s\n1.5,\n2.5,\n", "x,s\n3.5,a\n4.5,b\n")]
    assert run(tmp_path, catalog=files).manifest.counts == (4,)


def test_units_reach_the_parts_and_the_features(tmp_path):
    result = run(tmp_path, ecsv("mas"), derive={"d": "1000 / x", "z": "0"}, features=["d"])
    features = result.manifest.features
    assert (features.units, features.derive) == ({"x": "mas"}, {"d": "1000 / x"})
    assert open_source(result.parts[0], Read()).columns[0].unit == "mas"


def test_odd_names_are_plain_text_and_never_overwritten(tmp_path):
    names = ["*", "^a.*$", 'a"b', "row", "true_class", "row_in_shard", "value", "ab"]
    table = {name: noise(6, seed) for seed, name in enumerate(names)}
    table["*"][0] = np.inf
    table["^a.*$"] = pl.Series(table["^a.*$"]).scatter(1, None)
    table["^k$"] = [*"aaabbb"]
    text = pl.DataFrame(table).write_csv()
    result = run(tmp_path, text, label="^k$", features=names, on_invalid="quarantine")
    np.testing.assert_array_equal(result.rows.x.T, [np.asarray(table[name])[1:] for name in names])
    assert (result.ids.name, result.ids.to_list()) == ("row_", [2, 3, 4, 5, 6])
    assert result.invalid["value_", "value"].row(0) == ("inf", table["value"][0])
    (batch,) = parts.batches(result.manifest, 0, result.parts[0], ["*"])
    assert batch.table.columns == ["*"]


def test_errors_and_weights(tmp_path):
    table = {
        "x": [1.0, 2, 3, 4],
        "y": [5.0, 3, 8, 1],
        "sx": [2.0, 1, None, 1],
        "sy": [3.0, 1, 1, 1],
        "r": [0.5, None, 0, 0],
        "w": [-1.0, 2, 3, None],
    }
    options = {"uncertainties": {"X": "sx", "y": "sy"}, "correlations": [["x", "y", "r"]]}
    rows = run(tmp_path, table, weight="w", **options).rows
    assert rows.noise[:2].tolist() == [[[4, 3], [3, 9]], [[1, 0], [0, 1]]]
    assert (rows.label.tolist(), rows.weight.tolist()) == ([0, 0, -1, -1], [-1, 2, 3, 0])
    with pytest.raises(MvpipeError, match="range of a correlation"):
        run(tmp_path, table | {"r": [0.0, 0, 1.5, 0]}, **options)


def test_errors_in_another_unit_are_refused_until_converted(tmp_path):
    table = {"ra": [1.5, 2.5, 2.0], "sigma": [3.6, 7.2, 3.6]}
    Table(table, units={"ra": "deg", "sigma": "mas"}).write(path := tmp_path / "gaia.ecsv")
    with pytest.raises(MvpipeError, match="ra is in deg, but sigma is in mas"):
        run(tmp_path, path, uncertainties={"ra": "sigma"})
    converted = run(
        tmp_path, path, uncertainties={"ra": "sigma"}, derive={"sigma": "sigma / 3600000"}
    )
    assert converted.rows.noise[0].item() == pytest.approx(1e-12, abs=0)


def test_reading_parts_imports_nothing_heavy():
    code = "import sys, mvpipe.catalog.parts; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"pandera", "pydantic", "astropy", "pyarrow", "mvpipe.catalog.formats"}


def test_parts_read_back_with_their_units(tmp_path):
    [part] = run(tmp_path, {"v": noise(5)}, units={"v": "km/s"}).parts
    assert run(tmp_path, part).manifest.features.units == {"v": "km/s"}


@pytest.mark.parametrize("twin", ["red  star", "red\u00a0star", "red star.", "\uff52ed star"])
def test_labels_that_are_spelled_almost_alike_stop(tmp_path, twin):
    with pytest.raises(MvpipeError, match="differ only in spacing, letter forms or a full stop"):
        run(tmp_path, {"x": noise(4), "kind": ["red star", twin] * 2}, label="kind")


def test_composed_and_decomposed_accents_are_one_class(tmp_path):
    table = {"x": noise(4), "kind": ["Ad\u00e9lie", "Ade\u0301lie"] * 2}
    assert run(tmp_path, table, label="kind").manifest.classes == ("Adélie",)


@pytest.mark.parametrize(
    "name", ["hyades", "hyades_1997", "iris", "wine", "magic04", "penguins", "crabs", "rho_oph"]
)
def test_reference_analyses(tmp_path, monkeypatch, root, shared, name):
    monkeypatch.chdir(root)
    options = yaml.safe_load((shared / "reference/analyses.yaml").read_text())["analyses"][name]
    expected = json.loads((shared / f"reference/{name}.json").read_text())
    result = run(tmp_path, **options)
    manifest, rows = result.manifest, result.rows
    found = [manifest.features.names, manifest.classes, manifest.counts]
    assert found == [tuple(expected[key]) for key in ("features", "classes", "counts")]
    means = [rows.x[rows.label == k].mean(axis=0) for k in range(len(manifest.classes))]
    np.testing.assert_allclose(means, expected["means"], rtol=1e-6)


def test_run_headers_among_the_rows(tmp_path, shared):
    path = shared / "catalogs/nbi_atlas_testbeam_2GeV_head.txt"
    with pytest.raises(MvpipeError, match=r"line \d+"):
        run(tmp_path, path)
    assert len(run(tmp_path, path, on_invalid="quarantine").rows) == 24934
