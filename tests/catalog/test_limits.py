"""Input far past a stated limit is refused by a process that could not hold it."""

import gzip
import re
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter

pytestmark = pytest.mark.slow

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
from mvpipe.catalog.reading import read_catalog
from mvpipe.errors import MvpipeError
try:
    read_catalog(sys.argv[1])
except MvpipeError as error:
    print(error)
"""
ECSV = b"# %ECSV 1.0\n# ---\n# datatype:\n# - {name: x, datatype: int64}\nx\n"


def refusal(path):
    command = [sys.executable, "-c", CAPPED, path]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        (b"x,y\n1,2\n", b"1", "line of more than"),
        (ECSV, b"1", "line of more than"),
        (b"", b"1," * 400_000 + b"\n", "limit is 10,000"),
        (b"<VOTABLE>", b" ", "more than 500 MB"),
        (b"PAR1\0", b"\0", "more than 500 MB"),
    ],
    ids=["line", "ecsv line", "columns", "votable", "parquet"],
)
def test_four_gigabytes_in_gzip(tmp_path, start, filler, message):
    member = gzip.compress(filler * (4_000_000 // len(filler) + 1))
    (path := tmp_path / "t.gz").write_bytes(gzip.compress(start) + member * 1000)
    assert message in refusal(path)


def test_a_workbook_that_unpacks_to_too_much(tmp_path):
    path = tmp_path / "t.xlsx"
    archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
        sheet.writelines([b" " * 2**20] * 1200)
    assert "more than 200 MB" in refusal(path)


@pytest.mark.parametrize("removed", [b"^", b"<dimension [^>]*>"])
def test_a_stray_cell_far_out(tmp_path, removed):
    with xlsxwriter.Workbook(tmp_path / "written.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for place in ("A1", "XFD2", "B1000000"):
            sheet.write(place, 1)
    path = tmp_path / "t.xlsx"
    with zipfile.ZipFile(workbook.filename) as written, zipfile.ZipFile(path, "w") as archive:
        for name in written.namelist():
            archive.writestr(name, re.sub(removed, b"", written.read(name)))
    assert "reaches XFD1000000" in refusal(path)
