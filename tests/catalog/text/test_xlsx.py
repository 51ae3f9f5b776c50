import zipfile
from datetime import time, timedelta

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from mvpipe.catalog.text import workbook
from mvpipe.errors import MvpipeError

TABLE = [["x", "kind"], [1.5, 1], [2.5, 2]]


@pytest.fixture
def book(tmp_path):
    def book(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"nan_inf_to_errors": True}) as file:
            for name, rows in sheets.items():
                sheet = file.add_worksheet(name)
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
    monkeypatch.setattr(workbook, limit, 5)
    with pytest.raises(MvpipeError, match="limit"):
        load(book(data=TABLE))


@pytest.mark.parametrize("rows", [[], TABLE[:1]])
def test_a_sheet_without_rows(load, book, rows):
    with pytest.raises(MvpipeError, match="no rows"):
        load(book(data=rows))


@pytest.mark.parametrize("corner", [0, 2])
def test_a_merged_cell_holds_for_each_of_its_rows(load, tmp_path, corner):
    rows = [("a", "u", 1.5), ("a", "v", None), ("b", "u", 3.5), ("c", "u", 4.5), ("c", "v", 5.5)]
    table = pd.DataFrame(rows, columns=["kind", "name", "x"]).set_index(["kind", "name"])
    table.to_excel(path := tmp_path / "t.xlsx", startrow=corner, startcol=corner)
    assert load(path).frame.rows() == rows


def test_rows_of_formulas_over_the_table_are_skipped(load, book, tmp_path):
    table = pl.DataFrame({"x": [1.5, 2.5], "y": [3.0, 4.0]})
    table.write_excel(path := tmp_path / "t.xlsx", column_totals=True)
    assert load(path).frame.equals(table)
    rows = [table.columns, *table.rows()]
    assert load(book(data=[*rows, [], ["=AVERAGE(A2:A3)"], ["=STDEV(A2:A3)"]])).frame.equals(table)
    assert len(load(book(data=[*rows, ["=AVERAGE(A2:A3)", 5]])).frame) == 3


def test_a_formula_without_a_value_is_no_gap(load, book, tmp_path):
    path = tmp_path / "as openpyxl saves it.xlsx"
    whole = book(data=[*TABLE, ["=B2*2", 1]])
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v>0</v>", b"</f><v />"))
    with pytest.raises(MvpipeError, match="cell A4: the formula was saved without its value"):
        load(path)


def test_coordinates_that_excel_took_for_times(load, tmp_path):
    path = tmp_path / "t.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "[h]:mm:ss"}) as file:
        sheet = file.add_worksheet()
        sheet.write_column(0, 0, ["ra", time(12, 30), time(1, 0, 36)])
        sheet.write_column(0, 1, ["dec", timedelta(hours=45, minutes=30), "-00:30:00"])
        sheet.write_column(0, 2, ["x", 1.5, 2.5])
    frame = load(path).frame
    assert [*frame["ra"], *frame["dec"]] == pytest.approx([187.5, 15.15, 45.5, -0.5])
