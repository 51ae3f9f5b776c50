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


def test_a_flag_on_one_row_does_not_spoil_the_folds(run, clusters):
    columns = clusters([300, 300], gap=4)
    plain = run(columns, "plain", label="kind")
    flagged = run(columns | {"flag": np.eye(600)[7]}, label="kind")
    for method in ("tenfold", "split_half"):
        assert abs(flagged["lda"]["errors"][method] - plain["lda"]["errors"][method]) < 0.01
    assert flagged["selection"]["fisher"]["auc"] > 0.99
    assert any("Some folds fit LDA without flag" in note for note in flagged["notes"])
    assert not said(flagged, "overtrained")


def test_plain_cuts_are_named_where_they_win(run):
    random = np.random.default_rng(0)
    field = random.uniform(-2, 2, (8000, 2))
    field = field[np.abs(field).max(axis=1) > 1]
    assert said(run(table(random.uniform(-1, 1, (2000, 2)), field), label="kind"), "Plain cuts")
    assert not said(run(table(normal(0, 2000) + 2, normal(1, 6000)), label="kind"), "Plain cuts")


def test_a_target_or_labels_that_were_not_given_are_mentioned(run, clusters):
    columns = clusters([40, 30])
    assert said(run(columns, label="kind"), "No target was given, so these findings are about “b”")
    assert not said(run(columns, label="kind", target="b"), "No target")
    assert said(run(columns), "No labels were given")
