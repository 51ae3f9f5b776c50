import pytest

from mvpipe.catalog.text.remarks import REMARK_OR_TEXT

TABLE = "x,kind\n" + "1.5,setosa\n2.5,HD 7\n3.5,\n" * 2


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("setosa # odd", "setosa"),
        ('setosa  # 2 petals, "both" torn', "setosa"),
        ("setosa,# odd", "setosa"),
        ('"new" # odd', "new"),
        ("HD 123 # like another id", "HD 123"),
        ('"setosa # odd"', "setosa # odd"),
        ("setosa #12", "setosa #12"),
        ("Lot # 12", "Lot # 12"),
        ("#3", "#3"),
        ("C# code", "C# code"),
        ("so #happy", "so #happy"),
    ],
)
def test_a_remark_is_dropped_and_text_is_kept(load, separator, cell, value):
    _, frame, faults = load(f"{TABLE}4.5,{cell}\n".replace(",", separator))
    assert (frame.row(-1), faults) == ((4.5, value), [])


@pytest.mark.parametrize("cell", ["virginica # odd", "setosa #odd", "setosa# odd", " # odd"])
def test_an_ending_that_could_be_either_is_a_fault(load, cell):
    assert load(f"{TABLE}4.5,{cell}\n").faults == [("line 8", None, f"4.5,{cell}", REMARK_OR_TEXT)]


def test_remarks_after_numbers_from_the_first_line_on(load):
    assert load("12 # odd\n34\n56 #even\n").frame.rows() == [(12,), (34,), (56,)]
    assert load("a,1.5 # b, c\nd # e,2.5\n").frame.rows() == [("a", 1.5), ("d # e", 2.5)]


def test_a_sign_within_sentences_is_text(load):
    cells = ["it was a fine night", "the # of frames is low"]
    frame = load("x,log\n" + "".join(f"1.5,{cell}\n" for cell in cells)).frame
    assert frame["log"].to_list() == cells
