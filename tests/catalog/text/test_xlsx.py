import polars as pl
import pytest
import xlsxwriter

from mvpipe.catalog.text import xlsx
from mvpipe.errors import MvpipeError

TABLE = [["x", "kind"], [1.5, 1], [2.5, 2]]


@pytest.fixture
def book(tmp_path):
    def book(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"nan_inf_to_errors": True}) as workbook:
            for name, rows in sheets.items():
                sheet = workbook.add_worksheet(name)
                for i, row in enumerate(rows):
                    sheet.write_row(i, 0, row)
        return path

    return book


def test_titles_units_and_numbers_as_text(load, book):
    rows = [[], ["Stars"], [], ["x", "y"], ["mag", "km/s"], [" 1,5", 1e-20], [], [2, float("inf")]]
    source, frame, faults = load(book(data=rows))
    assert [(c.name, c.unit) for c in source.columns] == [("x", "mag"), ("y", "km/s")]
    assert frame.rows() == [(1.5, 1e-20), (2, None)]
    assert faults == [("row 8", "y", "#DIV/0!", "is not a number")]


def test_rounded_ids_stay_floats_and_others_are_text(load, book):
    rows = [["rounded", "typed", "small"], [2.0**60, str(2**60 + 1), 7]]
    frame = load(book(data=rows), rows[0]).frame
    assert frame.dtypes == [pl.Float64, pl.String, pl.String]
    assert frame.row(0)[1:] == (str(2**60 + 1), "7")


def test_notes_are_not_a_table_but_two_tables_need_a_choice(load, book):
    assert len(load(book(notes=[["About"], ["Measured in May"]], empty=[], data=TABLE)).frame) == 2
    path = book(first=TABLE, second=TABLE[:2])
    assert len(load(path, table="second").frame) == 1
    with pytest.raises(MvpipeError, match=r"1 \(first\), 2 \(second\)"):
        load(path)


def test_a_row_of_totals_is_skipped(load, book):
    rows = [["name", "x"], ["a", 1.5], ["b", 2.5], [], ["Total", 4]]
    assert load(book(data=rows)).frame.rows() == [("a", 1.5), ("b", 2.5)]


@pytest.mark.parametrize("limit", ["MOST_UNPACKED_BYTES", "MOST_CELLS"])
def test_limits(load, book, monkeypatch, limit):
    monkeypatch.setattr(xlsx, limit, 5)
    with pytest.raises(MvpipeError, match="limit"):
        load(book(data=TABLE))


@pytest.mark.parametrize("rows", [[], TABLE[:1]])
def test_a_sheet_without_rows(load, book, rows):
    with pytest.raises(MvpipeError, match="no rows"):
        load(book(data=rows))
