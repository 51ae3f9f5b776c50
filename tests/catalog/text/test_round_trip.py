"""A random table reads back equal, however it is written."""

import csv
import gzip
import io

import pandas as pd
import pytest
import xlsxwriter
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

NUMBERS = st.floats(allow_nan=False, allow_infinity=False, min_value=-1e12, max_value=1e12)
WORDS = st.text('xyzé星 ,;|"\\\n', max_size=8).map(lambda word: f"w{word}w")
CELLS = {
    "measure": st.none() | NUMBERS,
    "count": st.none() | st.integers(-1000, 1000),
    "long": st.integers(2**60, 2**63 - 1),
    "word": st.none() | WORDS,
}


@st.composite
def tables(draw, kinds=tuple(CELLS)):
    chosen = draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=4))
    rows = draw(st.lists(st.tuples(*(CELLS[kind] for kind in chosen)), min_size=1, max_size=12))
    names = ["flux", *(f"{kind}_{j}" for j, kind in enumerate(chosen))]
    return names, [(i + 0.25, *row) for i, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("separator", "mark"), [(",", "."), (";", "."), (";", ","), ("\t", ","), ("|", "."), (" ", ".")]
)
@given(
    table=tables(),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    gap=st.sampled_from(["", "NA", "null", "nan"]),
    above=st.sampled_from(["", "\ufeff", "# a comment\n", "Survey results\n\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    padded=st.booleans(),
    packed=st.booleans(),
    shard=st.sampled_from([3, 1000]),
)
def test_text(load, separator, mark, table, end, gap, above, quoting, padded, packed, shard):
    names, rows = table

    def spell(value):
        if isinstance(value, str):
            return value
        return (
            (gap or "NA" * (separator == " ")) if value is None else repr(value).replace(".", mark)
        )

    def line(cells):
        out = io.StringIO()
        csv.writer(out, delimiter=separator, quoting=quoting).writerow(map(spell, cells))
        return " " * padded + out.getvalue().removesuffix("\r\n") + " " * padded + end

    data = (above + "".join(map(line, [names, *rows])) + end * padded).encode()
    result = load(gzip.compress(data) if packed else data, rows=shard)
    assert (result.frame.columns, result.frame.rows(), result.faults) == (names, rows, [])


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("quote", ['\\"', '""'], ids=["write.table", "write.csv"])
@pytest.mark.parametrize(
    "cell", ['5" disk', 'say "hi", ok', 'end"', '"q"', "C:\\dir\\", 'a "b"\nc', 'a\\"b']
)
def test_quotes_as_r_writes_them(load, separator, quote, cell):
    quoted = '"' + cell.replace('"', quote) + '"'
    lines = [['"a"', '"x"', '"b"'], *[[quoted, "1.5", quoted], ['"u"', "2.5", '""']] * 2]
    _, frame, faults = load("".join(separator.join(line) + "\n" for line in lines))
    assert (frame.rows(), faults) == ([(cell, 1.5, cell), ("u", 2.5, None)] * 2, [])


def test_a_backslash_escapes_nothing_in_a_standard_record(load):
    text = 'a,x,b\n"C:\\dir\\",1.5,",u"\n"C:\\dir\\",2.5,""",v"\n'
    assert load(text).frame.rows() == [("C:\\dir\\", 1.5, ",u"), ("C:\\dir\\", 2.5, '",v')]


PRINTERS = {
    "pandas": lambda table: table.to_string(),
    "pandas without index": lambda table: table.to_string(index=False),
    "astropy": lambda table: "\n".join(Table.from_pandas(table).pformat()),
}


@pytest.mark.parametrize("printer", PRINTERS)
@pytest.mark.parametrize("order", ["name x y k", "y name k x", "k y x name"])
def test_printed_tables_with_spaces_in_their_cells(load, printer, order):
    columns = {
        "name": [f"Gaia DR3 {n}" for n in (4295806720, 3436129664, 3865554496, 5636092416)],
        "x": [-0.75, 2.25, 1.25, -3.5],
        "y": [1869.5, 752.5, 1164.5, 10.5],
        "k": ["dwarf", "red giant", "dwarf", "red giant"],
    }
    table = pd.DataFrame(columns)[order.split()]
    _, frame, faults = load(PRINTERS[printer](table))
    assert (frame.drop("col1", strict=False).to_dict(as_series=False), faults) == (columns, [])


def test_a_row_that_leaves_the_printed_columns_is_a_fault(load):
    text = "name   k          x\n" + "HD 1   red giant  1.5\nHD 22  dwarf      2.5\n" * 60_000
    [fault] = load(text + "HD 333333 dwarf   3.5\n").faults
    assert fault[0] == "line 120002"


@given(table=tables(kinds=("measure", "count")), header=st.sampled_from(["", "#", None]))
def test_aligned_columns(load, table, header):
    names, rows = table
    lines = ["".join(f"{'---' if v is None else v:>26}" for v in row) for row in rows]
    if header is not None:
        lines.insert(0, header + "".join(f"{name:>26}" for name in names))
    frame = load("\n".join(lines)).frame
    assert frame.rows() == rows
    assert frame.columns == (
        names if header is not None else [f"col{j + 1}" for j in range(len(names))]
    )


@given(table=tables(), corner=st.sampled_from([0, 2]))
def test_sheet(load, tmp_path_factory, table, corner):
    names, rows = table
    # xlsxwriter keeps 16 digits.
    rows = [tuple(float(f"{v:.15g}") if isinstance(v, float) else v for v in row) for row in rows]
    path = tmp_path_factory.getbasetemp() / "random.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        for i, row in enumerate([names, *rows]):
            cells = [str(v) if isinstance(v, int) and v > 2**53 else v for v in row]
            sheet.write_row(corner + i, corner, cells)
    result = load(path)
    assert (result.frame.columns, result.frame.rows(), result.faults) == (names, rows, [])
