import numpy as np
import pytest
from ingested import noise, run

from mvpipe.catalog import defaults


def test_only_usable_measurements_are_features(tmp_path):
    n, rng = 60, np.random.default_rng(1)
    k = np.repeat([0, 1], [50, 10])
    g, r = noise(n, 1) + 15, noise(n, 2) + 15
    table = {
        "k": k,
        "g": np.float32(g),
        "r": np.float32(r),
        "count": rng.poisson(5, n),
        "text": ["a"] * n,
        "quoted": ["1.5"] * n,
        "colour": np.float32(g - r),
        "g_error": rng.random(n),
        "w": rng.random(n),
        "n": np.r_[0:50, 0:10],
        "HIP": np.cumsum(rng.integers(1, 99, n)),
        "objID": rng.integers(0, 10**6, n),
        "type": k * 2.0,
        "epoch": np.full(n, 2015.5),
        "void": np.full(n, np.nan),
        "rv": np.where(np.arange(n) % 2, np.nan, noise(n, 3)),
        "field_only": np.where(k, np.nan, noise(n, 4)),
    }
    manifest = run(tmp_path, table, label="k", weight="w").manifest
    assert manifest.features.names == ("g", "r", "count")
    assert manifest.left_out == {
        "quoted": "stored as text",
        "colour": "a linear combination of the columns before it",
        "g_error": "an uncertainty",
        "w": "the weight",
        "n": "a row counter",
        "HIP": "a row counter",
        "objID": "an identifier",
        "type": "constant within each class",
        "epoch": "constant",
        "void": "empty",
        "rv": "missing in 50% of the rows",
        "field_only": "missing in 100% of the rows of 1",
    }
    named = run(tmp_path, table, label="k", weight="w", features=["g", "r", "colour"]).manifest
    assert (named.left_out, named.checks) == ({}, ("count", "rv", "field_only"))


def test_the_first_rows_alone_condemn_no_column(tmp_path, monkeypatch):
    monkeypatch.setattr(defaults, "HEAD_ROWS", 10)
    x, late = noise(40), np.r_[np.zeros(20), noise(20, 1)]
    table = {"x": x, "late": late, "twin": x + late**2}
    assert run(tmp_path, table).manifest.features.names == tuple(table)


def test_more_columns_than_rows_are_all_kept(tmp_path):
    table = {f"x{i}": noise(4, i) for i in range(9)}
    assert run(tmp_path, table).manifest.features.names == tuple(table)


def test_the_index_of_a_filtered_frame_is_no_feature(tmp_path):
    rows = zip([7, 3, 90, 3, 41], noise(5), strict=True)
    manifest = run(tmp_path, ",x\n" + "".join(f"{i},{x}\n" for i, x in rows)).manifest
    assert manifest.left_out == {"col1": "an identifier"}


def test_error_bars_are_known_in_capitals_but_a_reddening_is_none(tmp_path):
    names = ["PLX", "E_PLX", "Vmag", "E Vmag", "B-V", "E_B-V"]
    table = {name: abs(noise(20, seed)) for seed, name in enumerate(names)}
    assert list(run(tmp_path, table).manifest.left_out) == ["E_PLX", "E Vmag"]


def test_coordinates_in_parts_are_no_features(tmp_path):
    names = ["RAh", "RAm", "RAs", "DEd", "DEm", "V"]
    table = {name: noise(20, seed) for seed, name in enumerate(names)}
    assert run(tmp_path, table).manifest.features.names == ("V",)


@pytest.mark.parametrize("listed", ["tab_3.dat", "tab_3.vot"])
def test_a_gaia_field(tmp_path, shared, listed):
    folder = shared / "catalogs/rho_oph"
    members = {"member": str(folder / listed)}
    result = run(tmp_path, folder / "gaia_dr2_field-result.vot", id="source_id", members=members)
    names = set(result.manifest.features.names)
    assert names >= {"ra", "dec", "parallax", "pmra", "pmdec"}
    assert not names & {"radial_velocity", "pmra_error", "bp_rp"}
    assert result.manifest.rows.fitted > 0.8 * 2814
    assert result.classes.count("member") == 532


@pytest.mark.parametrize("shard_rows", [700, 10**6])
def test_a_column_that_gives_the_tree_away(tmp_path, shared, shard_rows):
    path = shared / "catalogs/higgs_sig_bkg.root"
    trees = {"signal": f"{path}:sig_tree", "background": f"{path}:bkg_tree"}
    manifest = run(tmp_path, catalog=trees, shard_rows=shard_rows).manifest
    assert manifest.left_out == {"Type": "constant within each class"}
    assert (manifest.counts, manifest.target) == ((1000, 1000), 1)
