"""The sentences that open a report say no more than the results support."""

import numpy as np


def said(summary, words):
    return any(words in text for text in summary["findings"] + summary["cautions"])


def table(target, field):
    columns = {f"x{i}": column for i, column in enumerate(np.vstack([target, field]).T)}
    return columns | {"kind": ["target"] * len(target) + ["field"] * len(field)}


def normal(seed, rows, features=2):
    return np.random.default_rng(seed).normal(size=(rows, features))


def test_a_halo_of_field_rows_is_distrusted_though_the_field_is_not_normal(run):
    field = np.vstack([10 * normal(1, 3000), 1000 * normal(2, 300)])
    summary = run(table(normal(0, 100), field), label="kind")
    halo = summary["halo"]
    assert 10 * halo["expected_by_chance"] < halo["count"] < 1.3 * halo["expected_from_sideband"]
    assert said(summary, "Chance can account for most of the halo")

    summary = run(table(normal(0, 100), np.vstack([field, normal(3, 600)])), label="kind")
    assert not said(summary, "Chance can account")


def test_a_halo_of_incomplete_rows_is_distrusted(run):
    target, field = normal(0, 100) + np.array([0, 50]), normal(1, 500) * [2, 1]
    field[:100, 1] = np.nan
    summary = run(table(target, field), label="kind", features=["x0", "x1"])
    assert summary["halo"]["incomplete"] == summary["halo"]["count"] > 50
    assert said(summary, "Most of the halo's rows lack features")


def test_a_model_that_only_guesses_is_not_recommended(run):
    field = np.vstack([normal(1, 2000), 20 * normal(2, 2000)])
    summary = run(table(2 * normal(0, 20) + 1, field), label="kind")
    assert said(summary, "no model is clearly better")
    assert not any(said(summary, words) for words in ("does best", "use QDA", "equally well"))


def test_a_model_that_finds_more_of_the_target_is_named_though_the_totals_agree(run):
    summary = run(table(0.55 * normal(0, 400, 1) + 1.3, normal(1, 1000, 1)), label="kind")
    assert said(summary, "equally well overall, but QDA finds more of “target”")


def test_stepwise_is_distrusted_where_it_drops_a_feature_in_which_the_target_is_compact(run):
    target, field = normal(0, 200, 3) * [1, 0.1, 1] + [2, 0, 0], normal(1, 1000, 3)
    summary = run(table(target, field), label="kind", stepwise=True)
    assert summary["stepwise"]["selected"] == ["x0"]
    assert said(summary, "dropped x1, in which")
