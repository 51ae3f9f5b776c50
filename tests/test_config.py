import math

import pytest

from mvpipe.config import Analysis, Config
from mvpipe.errors import MvpipeError


@pytest.fixture
def load(tmp_path):
    def load(*lines, head="analyses:\n  a:\n    catalog: c.csv\n"):
        path = tmp_path / "config.yaml"
        path.write_text(head + "".join(f"    {line}\n" for line in lines))
        return Config.load(path).analyses["a"]

    return load


@pytest.mark.parametrize("name", ["no", "On", "01", "010", "1.50", "1_000", "12:30", "2024-01-02"])
def test_names_stay_as_typed(load, name):
    analysis = load(f"members: {{{name}: m.csv}}", f"target: {name}", f"read: {{missing: {name}}}")
    assert [*analysis.members, analysis.target, *analysis.read.missing] == [name] * 3


def test_numbers_and_flags_are_converted(load):
    analysis = load(
        "ranges: {x: [-.inf, 1e3], y: [-5, null]}",
        "shard_rows: 1e6",
        "shrinkage: 1e-3",
        "seed: 010",
        "robust: yes",
        "pca: {scale: False}",
        "read: {table: 2}",
        "priors: {1: 0.25, 2: 3}",
    )
    assert analysis.ranges == {"x": (-math.inf, 1000), "y": (-5, None)}
    assert (analysis.shard_rows, analysis.shrinkage, analysis.seed) == (1_000_000, 0.001, 10)
    assert (analysis.robust, analysis.pca.scale, analysis.read.table) == (True, False, 2)
    assert analysis.priors == {"1": 0.25, "2": 3}


def test_an_empty_key_is_absent_but_others_may_be_null(load):
    analysis = load("derive:", "halo:", "others: null")
    assert analysis == Analysis(catalog=["c.csv"], others=None)


def test_a_merged_key_may_be_overridden(load):
    head = "analyses:\n  b: &b {catalog: b.csv, id: n}\n  c: &c {<<: *b, seed: 1}\n  a:\n"
    analysis = load("<<: *c", "catalog: a.csv", head=head)
    assert (analysis.catalog, analysis.id, analysis.seed) == (["a.csv"], "n", 1)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["label: a", "label: b"], 'line 5 .* "label" is given twice'),
        (["members: {1: a, '1': b}"], '"1" is given twice'),
        (["featurs: [a]"], 'analyses.a: unknown key "featurs". Did you mean "features"'),
        (["halo: {level: 99.9}"], "analyses.a.halo.level: should be less than 1"),
        (["features: [a, a]"], '"a" is listed twice'),
        (["features: [a"], "not valid YAML"),
        (["label: k", "members: {A: a.csv}"], "both label and members"),
        (["ranges: {x: [2, 1]}"], "from 2 down to 1"),
        (["id: !!python/name:os.getcwd"], "not valid YAML"),
    ],
)
def test_mistakes_are_named(load, lines, message):
    with pytest.raises(MvpipeError, match=message):
        load(*lines)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "should be a mapping"),
        (b"analyses: {a: {id: x}}", '"catalog" is required'),
        (b"analyses: {../a: {catalog: c}}", "no slash"),
        (b"# caf\xe9\nanalyses:", "not UTF-8"),
    ],
)
def test_unusable_files_are_refused(tmp_path, content, message):
    (path := tmp_path / "config.yaml").write_bytes(content)
    with pytest.raises(MvpipeError, match=message):
        Config.load(path)
