import json
from pathlib import Path

import numpy as np
import pytest

from mvpipe.errors import MvpipeError, NotEstimableError
from mvpipe.model import load_model, save_refusal

FORMAT_1 = Path(__file__).with_name("format_1.json")


def test_format_1_still_opens_and_scores():
    """Never change that file: it stands for the models that users have saved."""
    row = {"name": "a", "ra": 359.0, "ra_error": 1, "b": 7, "v": 4, "c_error": 1, "r": 0.5}
    scores = load_model(FORMAT_1).predict(row).row(0, named=True)
    # With errors the covariances are [[2, 1], [1, 2]] and [[101, 0.5], [0.5, 5]], at (-1, 3).
    near, far = 14 / 3, (5 * 121 + 11 * 3 + 101 * 9) / 504.75
    odds = np.log(0.2 / 0.8) - 0.5 * (near - far + np.log(3 / 504.75))
    assert scores["qda_distance_squared_cluster"] == pytest.approx(near)
    assert scores["qda_log_posterior_cluster"] == pytest.approx(-np.log1p(np.exp(-odds)))
    assert scores["typicality_cluster"] == pytest.approx((1 + near * 20 / 399) ** -9)
    assert (scores["name"], scores["qda_class"]) == ("a", "cluster")
    assert load_model(FORMAT_1).predict(row | {"b": -99})["features_used"][0] == 1


def test_saving_keeps_every_bit_and_nothing_of_the_machine(fit, saved, stars, tmp_path):
    stars = stars.with_columns(kind=stars["kind"].replace("field", "é [\n 1,\n 2]"))
    model, first = fit(stars), saved.read_bytes()
    model.save(tmp_path / "again.json")
    fit(stars)
    assert first == saved.read_bytes() == (tmp_path / "again.json").read_bytes()
    assert tmp_path.name.encode() not in first
    assert model.classes[2] == "é [\n 1,\n 2]"
    expected = stars[:40]["x", "y", "z"].to_numpy().mean(axis=0)
    np.testing.assert_allclose(model.discriminant.normals.means[0], expected, rtol=1e-14)


def test_a_refusal_raises_its_reason(saved):
    save_refusal("qda", "There is only one class.", saved)
    with pytest.raises(NotEstimableError, match="There is only one class"):
        load_model(saved)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("format", 2, "has format 2.*Install a newer mvpipe"),
        ("format", None, "not an mvpipe model"),
        ("feature", [], 'unknown key "feature"'),
        ("features", ["ra"], "not among the features"),
        ("target", "halo", '"halo" is not among the classes'),
        ("inputs", {"ra": {}, "ra_error": {}, "c_error": {}, "r": {}}, 'no column "b"'),
        ("derive.c", "b IN (FROM 'secrets.csv')", "FROM is not allowed"),
        ("derive.c", "read_csv('secrets.csv')", "not a function of one row"),
        ("discriminant.means", [[0, 1], [2]], "means should hold 2 × 2 numbers"),
        ("discriminant.means", [[0, 1], [2, float("nan")]], "means"),
        ("discriminant.priors", [1, 0], "greater than 0"),
        ("discriminant.classes", ["field", "cluster"], "in their order"),
        ("shells.covariances", [[[1, 2], [2, 1]]], "positive definite"),
        ("shells.covariances", [[[1, 0.2], [0.1, 1]]], "symmetric"),
        ("shells.sizes", [2], "exceed the number of features"),
    ],
)
def test_an_edited_file_is_refused_by_name(saved, key, value, message):
    values = json.loads(FORMAT_1.read_text())
    section, _, last = key.rpartition(".")
    values.get(section, values)[last] = value
    saved.write_text(json.dumps(values))
    with pytest.raises(MvpipeError, match=rf"model\.json.*{message}"):
        load_model(saved)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FORMAT_1.read_bytes()[:300], "is damaged"),
        (b'{"format": 1, "rows": {}}', "not an mvpipe model"),
        (b"\x80\x05pickle", "not an mvpipe model"),
        (b"", "not an mvpipe model"),
        (None, "No such file"),
    ],
)
def test_other_files_are_refused(saved, content, message):
    if content is not None:
        saved.write_bytes(content)
    with pytest.raises(MvpipeError, match=message):
        load_model(saved)
