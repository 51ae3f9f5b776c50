import re
import sqlite3

import numpy as np
import polars as pl
import pytest
from queryparser.adql import ADQLQueryTranslator
from scipy.special import log_softmax
from sql import queries, run

from mvpipe.catalog.expressions import Expression
from mvpipe.errors import MvpipeError
from mvpipe.model.adql import FUNCTIONS, identifier, translate
from mvpipe.stages.export import export

FEATURES = ["x", "y", "z"]


def agree(model, saved, table, level=0.999):
    """Check every query against predict, and give the number of rows that each selects."""
    script, scores = queries(export(saved, level)), model.predict(table)
    scores = scores.filter(pl.col("features_used") == len(model.features.names))
    ids, kind, target = scores.to_series(), model.kind, model.target
    functions = run(script["functions"], table).drop_nulls()
    assert functions.to_series().to_list() == ids.to_list()
    logs = np.array([scores[f"{kind}_log_posterior_{name}"] for name in model.classes])
    found = log_softmax(functions[:, 1:].to_numpy().T, axis=0)
    np.testing.assert_allclose(found, logs, rtol=1e-6, atol=1e-6)
    expected = {
        "class": scores[f"{kind}_class"] == target,
        "shell": scores[f"typicality_{target}"] > 1 - level,
    }
    if kind == "qda":
        densest = (logs.T - np.log(model.discriminant.priors)).argmax(axis=1)
        expected["halo"] = expected["shell"] & pl.Series(densest == model.classes.index(target))
    for name, chosen in expected.items():
        assert 0 < chosen.sum() < len(chosen)
        assert run(script[name], table)[ids.name].to_list() == ids.filter(chosen).to_list()
    return [chosen.sum() for chosen in expected.values()]


@pytest.mark.parametrize("kind", ["lda", "qda"])
def test_queries_are_adql_and_select_what_predict_does(fit, saved, stars, kind):
    stars = stars.with_columns(
        ra=pl.col("x").sub(1) % 360,
        y=stars["y"].scatter([3, 50], None) + 1e9,
        z=(stars["z"] * 1e7).cast(pl.Int64).scatter([4, 60], -9999),
    )
    settings = {"derive": {"z": "z / 3"}, "read": {"missing": [-9999, "none"]}, "id": "star"}
    costs = {"cluster": {"field": 9, "stream": 2}}
    model = fit(stars, kind, {"costs": costs}, features=["ra", "y", "z"], **settings)
    assert model.features.angles
    agree(model, saved, stars, 0.9)
    script = queries(export(saved, table="gaiadr3.gaia_source"))
    for name in ("functions", "class") if kind == "lda" else script:  # LDA has the same shells
        ADQLQueryTranslator(script[name])


@pytest.mark.parametrize(
    "costs",
    [{"field": {"cluster": 3}}, {"field": {"stream": 30}}, {"stream": {"cluster": 0, "field": 2}}],
)
def test_costs_are_kept_even_far_from_every_class(fit, saved, stars, costs):
    model = fit(stars, recipe={"costs": costs}, id="star")
    agree(model, saved, pl.concat([stars, stars.with_columns(pl.col(FEATURES) * 3)]))
    far = stars.with_columns(pl.col(FEATURES) * 1000)
    chosen = model.predict(far).filter(qda_class="cluster")["star"]
    assert run(queries(export(saved))["class"], far)["star"].to_list() == chosen.to_list()


def test_names_stay_text(fit, saved, stars):
    odd = {"x": 'a"; DROP TABLE my_table; --', "y": "^a.*$", "z": "{0} é'", "star": "select"}
    stars = stars.rename(odd).with_columns(pl.col("kind").replace("cluster", 'c" FROM t; --'))
    where = '"^a.*$" < 100 --\n OR 1 = 1'
    agree(fit(stars, features=list(odd.values())[:3], id="select", where=where), saved, stars)
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        run(queries(export(saved))["class"], stars.drop("{0} é'"))


def test_each_function_and_operator_computes_what_derive_does():
    table = pl.DataFrame({"a": [0.3, 0.9], "b": [2.5, 7.0], "i": [-7, 9], "j": [2, -4]})
    calls = [f"{name.lower()}({', '.join('ab'[:count])})" for name, count in FUNCTIONS]
    others = ["i / j", "i % j", "MOD(i, j)", "-b % a", "a - -b * +2e-7", "a / b / 2 - (i - 1e20)"]
    columns = {name: f"t.{identifier(name)}" for name in table.columns}
    for text in calls + others:
        query = f"SELECT {translate('new', text, columns)} AS v FROM my_table AS t"
        ADQLQueryTranslator(query)
        expected = Expression.parse(text, "").evaluate(table)
        np.testing.assert_allclose(run(query, table)["v"], expected, rtol=1e-12, err_msg=text)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"uncertainties": {"x": "e"}}, "own error covariance"),
        ({"derive": {"x": "CASE WHEN x > 0 THEN x ELSE 2 * x END"}}, "derive.x uses CASE"),
        ({"derive": {"x": "coalesce(x, y)"}}, "derive.x uses COALESCE"),
        ({"derive": {"x": "x > 1 OR z > 0.2"}}, "other than arithmetic"),
        (
            {"derive": {"a0": "z"} | {f"a{i + 1}": f"(a{i} + a{i}) / 2" for i in range(40)}},
            "over 1,000,000 characters",
        ),
    ],
)
def test_what_adql_cannot_say_is_refused(fit, saved, stars, settings, reason):
    features = ["x", "a40" if "a40" in settings.get("derive", ()) else "y"]
    fit(stars.with_columns(e=0.1), "lda", features=features, **settings)
    with pytest.raises(MvpipeError, match=f"cannot be written as ADQL: .*{re.escape(reason)}"):
        export(saved)


def test_costs_that_weigh_two_sums_are_refused(fit, saved, stars):
    stars = stars.with_columns(kind=stars["kind"].scatter(range(40, 140), "other"))
    fit(stars, recipe={"costs": {"other": {"field": 3}, "stream": {"cluster": 3}}}, id="star")
    with pytest.raises(MvpipeError, match="one sum of posteriors against another"):
        export(saved)


def test_a_target_without_a_covariance_has_no_shell(fit, saved, stars):
    fit(stars[38:], "lda", target="cluster")
    assert list(queries(export(saved))) == ["functions", "class"]
    assert "cluster has no covariance of its own" in export(saved)
    with pytest.raises(MvpipeError, match="not between 0 and 1"):
        export(saved, 99)
    with pytest.raises(MvpipeError, match="is not a name"):
        export(saved, table="a; DROP TABLE b")
