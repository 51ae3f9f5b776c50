"""Each setting does through the stages what it does in theory."""

import numpy as np
import polars as pl
import pytest
from in_process import analyse
from scipy import stats

import mvpipe
from mvpipe.errors import MvpipeError
from mvpipe.stages import halo
from mvpipe.stats import bootstrap


def assert_same(first, second, path=""):
    if isinstance(first, dict):
        assert first.keys() == second.keys(), path
        for key in first:
            assert_same(first[key], second[key], f"{path}.{key}")
    elif isinstance(first, list):
        for ours, theirs in zip(first, second, strict=True):
            assert_same(ours, theirs, path)
    elif isinstance(first, float):
        assert first == pytest.approx(second, rel=1e-10, abs=1e-13), path
    else:
        assert first == second, path


def read(folder, name):
    return pl.read_csv(next(folder.rglob(f"{name}.csv")))


def test_shards_chunks_and_sorting_runs_change_nothing(run, clusters, tmp_path, monkeypatch):
    table = clusters([500, 300, 100], gap=1.5)
    table["w"] = np.random.default_rng(1).normal(1, 0.5, 900)
    table["x1"][::50] = np.nan
    table["n"] = np.arange(900)
    settings = {"label": "kind", "weight": "w", "where": "n < 200 OR n > 520"}
    whole = run(table, "whole", **settings)
    monkeypatch.setattr(bootstrap, "CHUNK_NUMBERS", 3 * 16 * 70)
    monkeypatch.setattr(halo, "SORTED_CELLS", 100)
    split = run(table, "split", shard_rows=150, **settings)
    parts = [pl.read_parquet(path) for path in (tmp_path / "split" / "scores").iterdir()]
    assert len(parts) > 4
    assert min(map(len, parts)) == 0
    assert_same(whole, split)
    for name in ("halo", "suspects", "mardia", "baselines"):
        assert_same(
            *(read(tmp_path / f, name).to_dict(as_series=False) for f in ("whole", "split"))
        )


def test_whole_weights_equal_repeated_rows(run, clusters):
    table = pl.DataFrame(clusters([60, 40], gap=1)).with_columns(w=1 + pl.int_range(100) % 3)
    settings = {"label": "kind", "features": ["x0", "x1", "x2"], "covariance": "mle"}
    weighted = run(table.to_dict(), "weighted", weight="w", **settings)
    repeated = run(table[np.repeat(np.arange(100), table["w"])].to_dict(), "repeated", **settings)
    assert_same(weighted["fisher"], repeated["fisher"])
    assert_same(weighted["qda"]["quadratic"], repeated["qda"]["quadratic"])
    assert_same(weighted["lda"]["errors"]["apparent"], repeated["lda"]["errors"]["apparent"])


def test_priors_and_costs_move_the_boundary_alike(run, clusters):
    table = clusters([200, 200], gap=1)
    by_prior = run(table, "prior", label="kind", priors={"a": 1, "b": 5})["lda"]
    by_cost = run(table, "cost", label="kind", costs={"b": {"a": 5}})["lda"]
    assert by_prior["jackknife"] == by_cost["jackknife"]
    assert by_prior["jackknife"][1][0] < 10 < by_prior["jackknife"][0][1]
    assert by_cost["normal_theory"] == pytest.approx(3 * by_prior["normal_theory"])


def test_a_prior_for_an_unknown_class_is_refused(run, clusters):
    with pytest.raises(MvpipeError, match='no class "c"'):
        run(clusters([20, 20]), label="kind", priors={"a": 1, "c": 1})


def test_stepwise_keeps_the_feature_that_matters(run, clusters):
    summary = run(clusters([100, 100], 4), label="kind", stepwise=True)
    assert summary["qda"]["features"] == summary["stepwise"]["selected"] == ["x0"]


def test_a_cluster_at_zero_is_found_as_well_as_one_at_180(run, tmp_path):
    random = np.random.default_rng(2)
    ra = np.r_[random.normal(0, 2, 150), random.uniform(-180, 180, 3000)]
    table = {
        "dec": np.r_[random.normal(0, 2, 150), random.uniform(-30, 30, 3000)],
        "kind": ["cluster"] * 100 + ["field"] * 3050,
    }
    for centre in (0, 180):
        summary = run(
            table | {"ra": (ra + centre) % 360}, str(centre), label="kind", priors="equal"
        )
        assert summary["qda"]["jackknife"][0][0] >= 97
        assert set(range(101, 151)) - set(read(tmp_path / str(centre), "halo")["row"]) == set()


def test_a_member_list_alone_gives_the_shell_halo(run, clusters, tmp_path):
    table = clusters([200, 400], gap=30)
    own = np.flatnonzero(np.array(table.pop("kind")) == "a")
    pl.DataFrame({"name": own[:150]}).write_csv(tmp_path / "members.csv")
    members = {"club": str(tmp_path / "members.csv")}
    summary = run(table | {"name": np.arange(600)}, id="name", members=members, others=None)
    found = read(tmp_path / "out", "halo")
    assert summary["rows"]["unlabelled"] == 450
    assert set(found["name"]) == set(own[150:])
    assert found["bootstrap_share"].median() == 1


def test_a_robust_fit_ignores_gross_outliers_and_lists_them(run, clusters, tmp_path):
    table = clusters([300, 300], gap=6)
    wrong = np.flatnonzero(np.array(table["kind"]) == "a")[:30]
    table["x1"][wrong] += 15
    summary = run(table, label="kind", robust=True)
    assert summary["qda"]["quadratic"][0][1][1] == pytest.approx(-0.5, rel=0.2)
    assert set(wrong + 1) <= set(read(tmp_path / "out", "suspects")["row"])


def test_noisy_members_stay_inside_the_shell(run, clusters, tmp_path):
    table, random = clusters([2000, 500], 2, gap=40), np.random.default_rng(3)
    for name in ("x0", "x1"):
        table[f"e_{name}"] = stats.loguniform(0.2, 5).rvs(2500, random_state=random)
        table[name] += random.normal(0, table[f"e_{name}"])
    summary = run(table, label="kind", uncertainties={"x0": "e_x0", "x1": "e_x1"})
    assert np.diag(summary["qda"]["quadratic"][0]) == pytest.approx(-0.5, rel=0.15)
    own = pl.read_parquet(tmp_path / "out" / "scores").filter(true_class="a")
    assert 0.003 < (own["typicality_a"] < 0.01).mean() < 0.02


def test_units_reach_the_report_and_must_agree_with_the_file(run, clusters, tmp_path):
    run(clusters([20, 20]), label="kind", units={"X0": "km/s"})
    assert read(tmp_path / "out", "features")["unit"].to_list() == ["km/s", None, None]
    stored = next((tmp_path / "out" / "catalog").iterdir())
    with pytest.raises(MvpipeError, match="x0 in km/s, not m/s"):
        analyse(tmp_path / "again", catalog=str(stored), units={"x0": "m/s"})


def test_the_one_sample_test_and_regressions_match_scipy(run, clusters, tmp_path):
    table = clusters([40], 2)
    del table["kind"]
    run(table, null_mean={"x1": 0.3})
    test, expected = read(tmp_path, "one_sample"), stats.ttest_1samp(table["x1"], 0.3)
    assert [test["T²"][0], test["p"][0]] == pytest.approx([expected.statistic**2, expected.pvalue])
    row, line = read(tmp_path, "regressions")[1], stats.linregress(table["x0"], table["x1"])
    assert row.select("x0", "intercept", "R²").row(0) == pytest.approx(
        (line.slope, line.intercept, line.rvalue**2)
    )


def test_error_bars_do_not_make_noise_look_worth_selecting(run, clusters):
    table = clusters([300, 300], 6, seed=4)
    errors = {f"e{i}": np.full(600, 0.95) for i in range(6)}
    settings = {"label": "kind", "features": [f"x{i}" for i in range(6)], "stepwise": True}
    plain = run(table, "plain", **settings)
    noisy = run(table | errors, uncertainties={f"x{i}": f"e{i}" for i in range(6)}, **settings)
    assert noisy["stepwise"] == plain["stepwise"]
    assert "normal_theory" not in noisy["lda"]


def test_a_flag_among_the_features_does_not_blind_the_robust_fit(run, clusters, tmp_path):
    table = clusters([400, 400, 5], gap=6)
    table["x2"] = (np.arange(805) % 5 == 0) * 1.0
    table["x1"][np.flatnonzero(np.array(table["kind"]) == "a")[:40]] += 40
    summary = run(table, label="kind", robust=True, target="a")
    assert read(tmp_path, "classes")["outliers set aside"].to_list() == pytest.approx(
        [40, 0, 0], abs=3
    )
    assert any(caution.endswith("kept all their rows: c.") for caution in summary["cautions"])


def test_the_chance_count_covers_unlabelled_rows_and_gaps_come_last(run, clusters, tmp_path):
    table = clusters([200, 4000], gap=1)
    table["kind"] = [k if k == "a" or i % 10 == 0 else None for i, k in enumerate(table["kind"])]
    table["x2"][::25] = np.nan
    found = run(table, label="kind")["halo"]
    assert found["expected_by_chance"] == pytest.approx(found["count"], rel=0.15)
    used = read(tmp_path / "out", "halo")["features_used"]
    assert used.is_sorted(descending=True)
    assert set(used) == {2, 3}


def test_a_rival_without_a_covariance_is_named(run, clusters):
    table = clusters([50, 50])
    table["x2"][np.array(table["kind"]) == "b"] = 0
    summary = run(table, label="kind", target="a", features=["x0", "x1", "x2"])
    assert "expected_by_chance" not in summary["halo"]
    assert any("cannot weigh rows against “b”" in caution for caution in summary["cautions"])


def test_correlated_errors_in_gaias_columns_are_taken_out(run):
    random = np.random.default_rng(5)
    rho, sigma = random.uniform(0.5, 0.9, 3000), random.uniform(0.5, 2, (2, 3000))
    first, second = random.normal(size=(2, 3000))
    noise = sigma * [first, rho * first + np.sqrt(1 - rho**2) * second]
    pmra, pmdec = random.normal(size=(2, 3000)) + noise + 20 * (np.arange(3000) % 2)
    table = {"pmra": pmra, "pmdec": pmdec, "pmra_error": sigma[0], "pmdec_error": sigma[1]}
    summary = run(
        table | {"pmra_pmdec_corr": rho, "kind": np.arange(3000) % 2},
        label="kind",
        uncertainties={"pmra": "pmra_error", "pmdec": "pmdec_error"},
        correlations=[["pmra", "pmdec", "pmra_pmdec_corr"]],
    )
    np.testing.assert_allclose(summary["qda"]["quadratic"], [-0.5 * np.eye(2)] * 2, atol=0.1)


def test_the_library_lists_the_halo_as_a_run_does(tmp_path):
    random = np.random.default_rng(0)
    x = np.vstack([random.normal(size=(60, 3)), 4 * random.normal(size=(600, 3))])
    x[::7, 1] = np.nan
    table = pl.DataFrame(x, list("abc")).with_columns(y=pl.Series(["Signal"] * 60 + ["rest"] * 600))
    table.write_parquet(tmp_path / "t.parquet")
    analyse(tmp_path, catalog=str(tmp_path / "t.parquet"), label="y")
    listed, found = pl.read_csv(tmp_path / "halo.csv"), mvpipe.halo(x, table["y"])
    assert set(listed["features_used"]) == {2, 3}
    assert listed["row"].to_list() == (found.rows + 1).tolist()
    assert listed["bootstrap_share"].to_list() == pytest.approx(found.share)
    assert listed["distance_squared"].to_list() == pytest.approx(found.distance_squared)
