import polars as pl
import pytest

from mvpipe.catalog.expressions import Expression, apply_derive, raw_columns, steps_behind
from mvpipe.catalog.names import resolve
from mvpipe.errors import MvpipeError

TABLE = pl.DataFrame(
    {
        "a": pl.Series([1, 200, None], dtype=pl.UInt8),
        "B-V": [0.5, -1.0, 4.0],
        "from": ["x", "it's", "from"],
        "^a.*$": [1.0, 2.0, 3.0],
        "*": [4, 5, 6],
        'q"': [7, 8, 9],
    }
)


def evaluate(text):
    return Expression.parse(text, "derive.v").evaluate(TABLE).to_list()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A / 2", [0.5, 100, None]),
        ("a * a - 2", [-1, 39998, None]),
        ("a * 0.1", [0.1, 20, None]),
        ('SQRT("b-v" * 2)', [1, None, 8**0.5]),
        ('"^a.*$" + "*" + "q"""', [12, 15, 18]),
        ("\"from\" IN ('from', 'it''s')", [False, True, True]),
        ("CASE WHEN a IS NULL THEN 1.5 ELSE POWER(a, 2) % 7 END -- from here", [1, 2, 1.5]),
        ("CAST(a AS DOUBLE PRECISION) + 12.25e1", [123.5, 322.5, None]),
        ("1", [1, 1, 1]),
        ("POWER(a, -1) + POW(2, -LEAST(a, 1))", [1.5, 0.505, None]),
        ("POWER(10, 10) + 0 * a", [1e10, 1e10, None]),
        ("100000 * 100000 + a", [10**10 + 1, 10**10 + 200, None]),
        ("(a & POW(2, 3)) + POWER(a & 1, 2)", [1, 8, None]),
        ("(9007199254740993 + a) % POWER(2, 35)", [2, 201, None]),
        ("LENGTH('POW (')", [5, 5, 5]),
    ],
)
def test_values(text, expected):
    assert evaluate(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a - AVG(a)", "AVG is not a function of one row"),
        ("ROW_NUMBER() OVER ()", "OVER is not allowed"),
        ("RANDOM()", "not a function of one row"),
        ("a b", 'no column "b"'),
        ("a a", "cannot be computed"),
        ("a), (a", "parentheses"),
        ("a; a", "unexpected ;"),
        ("a ^ 2", "POWER"),
        ("'open", "unexpected '"),
        ('"from" + 1', "cannot be computed"),
        ("", "cannot be computed"),
        ("+".join("a" * 2000), "too long"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(MvpipeError, match=message):
        evaluate(text)


@pytest.mark.parametrize(
    "text",
    [
        "a IN (FROM '{}')",
        "a IN (SELECT a FROM read_csv('{}'))",
        "a IN (select 1from '{}')",
        'a IN (TABLE "{}")',
        "read_csv('{}')",
    ],
)
def test_no_file_can_be_read(tmp_path, text):
    (path := tmp_path / "other.csv").write_text("a\n1\n")
    with pytest.raises(MvpipeError, match=r"not allowed|no column|not a function"):
        evaluate(text.format(path))


def test_a_model_needs_only_the_steps_and_columns_behind_its_features():
    derive = {"a": "a + 1", "spare": '"*"', "c": 'A * "B-V"'}
    steps = steps_behind(["c"], derive)
    assert list(steps) == ["a", "c"]
    assert sorted(raw_columns(["c"], derive)) == ["B-V", "a"]
    assert apply_derive(TABLE[["a", "B-V"]], steps)["c"].to_list() == [1, -201, None]


def test_case_is_ignored_only_where_one_column_fits():
    assert resolve("ra", ["RA", "DE"], "here") == "RA"
    assert resolve("b", ["B", "b"], "here") == "b"
    with pytest.raises(MvpipeError, match="could be RA, Ra"):
        resolve("ra", ["RA", "Ra"], "here")
