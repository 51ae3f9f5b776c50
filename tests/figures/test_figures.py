import itertools

import matplotlib
import numpy as np
import pytest
from gallery import blobs, gallery
from matplotlib.text import Text

from mvpipe import figures as f
from mvpipe.figures.scales import bulk

pytestmark = pytest.mark.filterwarnings("error")

LONG = ["a_very_long_name_" * 6 + "(km/s)", "Температура поверхности (K)", r"$\x$", "_under"]
CASES = {
    "awkward": (*blobs(200, 4, 3), LONG, ["_hidden", "$5 and $6", "a long class name " * 8]),
    "least": (*blobs(20, 1, 1), ["x"], ["all"]),
    "most": (*blobs(6000, 100, 200), [f"x{i}" for i in range(100)], [f"c{i}" for i in range(200)]),
}
GALLERIES = {name: gallery(*case) for name, case in CASES.items()}


@pytest.mark.parametrize("kind", GALLERIES["least"])
@pytest.mark.parametrize("case", ["awkward", "least", pytest.param("most", marks=pytest.mark.slow)])
def test_no_lettering_overlaps_or_is_clipped(case, kind, monkeypatch):
    figure = GALLERIES[case][kind]().figure
    drawn, draw = [], Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            drawn.append((text.get_text(), text.get_window_extent(renderer).padded(-0.5)))

    monkeypatch.setattr(Text, "draw", record)
    f.render(figure)
    assert drawn
    assert [s for s, box in drawn if not all(figure.bbox.contains(*p) for p in box.corners())] == []
    assert [(s, t) for (s, a), (t, b) in itertools.combinations(drawn, 2) if a.overlaps(b)] == []


@pytest.mark.parametrize("format", ["png", "pdf", "svg"])
def test_bytes_do_not_depend_on_the_clock_or_matplotlibrc(format, monkeypatch):
    draw = GALLERIES["awkward"]["projections"]
    plain = f.render(draw().figure, format)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"font.size": 20, "axes.grid": True, "savefig.bbox": "tight"}):
        assert f.render(draw().figure, format) == plain


def test_the_rare_class_is_on_top_in_its_own_colour_and_its_name_stays_text():
    x, label = blobs(300, 2, 2)
    palette = f.Palette(["_a", "$b$"], np.bincount(label), target=1)
    figure = f.scatter_matrix(x, label, ["x", "y"], palette).figure
    common, rare = figure.axes[0].lines
    assert (common.get_color(), rare.get_color()) == (palette[0].colour, palette[1].colour)
    assert set(rare.get_xdata()) <= set(x[label == 1, 0])
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["_a", "$b$"]


def test_the_target_keeps_a_colour_of_its_own_among_many_classes():
    palette = f.Palette([str(k) for k in range(30)], range(30, 0, -1), target=29)
    colours = [palette[k].colour for k in range(30)]
    assert [k for k in range(30) if colours.count(colours[k]) == 1] == [*range(9), 29]


def test_far_tails_and_extra_features_are_left_out_and_noted():
    x = np.random.default_rng(0).normal(size=(1000, 7))
    x[0] = 1e6
    plot = f.scatter_matrix(x, np.zeros(1000, int), list("abcdefg"), f.Palette(["all"], [1000]))
    assert plot.figure.axes[0].get_xlim()[1] < 6
    assert "first 5 of 7 features" in plot.note and "beyond the axes" in plot.note


def test_letters_that_no_font_has_are_named():
    with pytest.warns(UserWarning, match="Glyph"):
        plot = f.ranking_bars(["a\U0010fffd", "é"], np.ones(2), "")
    assert "no installed font has: \U0010fffd." in plot.note
    assert f.ranking_bars(["a", "é"], np.ones(2), "").note == ""


def test_histograms_keep_negative_weights_and_allow_an_empty_class():
    heights = np.array([[[3.0, -1, 2]], [[0, 0, 0]]])
    plot = f.histograms(np.array([[0.0, 1, 2, 3]]), heights, ["x"], f.Palette(["a", "b"], [4, 0]))
    assert list(plot.figure.axes[0].lines[0].get_ydata()[1:-1:2]) == [0.75, -0.25, 0.5]
    assert plot.figure.axes[0].get_ylim()[0] < -0.25


def test_an_axis_reaches_a_small_clump_but_not_a_lone_outlier():
    values = np.random.default_rng(0).normal(size=5000)
    assert 9 < bulk([np.r_[values, np.full(80, 9.0), 1e4]])[1] < 13
    assert bulk([np.r_[values, 9.0]])[1] < 5
