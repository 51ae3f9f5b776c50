import csv
import io
import os
import pickle
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from gallery import blobs, gallery

from mvpipe import report as r
from mvpipe.figures import render
from mvpipe.report.cells import show

MARKUP = '"><script>alert(1)</script>'


def page(text):
    png = render(gallery(*blobs(200, 3, 2), list("abc"), ["x", "y"])["histograms"]().figure)
    rows = [[text, 12345, 0.0123, float("nan")]] * 50
    table = r.Table(text, text, [text, "rows", "error", "gap"], rows, {"error": "percent"})
    blocks = [r.Paragraph(text), r.Note(text), r.Code(text), r.Picture(text, text, png), table]
    sections = pickle.loads(pickle.dumps([r.Section(text, text, blocks)]))
    return r.render_report(text, [text], [text], sections)


def test_all_text_is_escaped():
    for html in (page(MARKUP), r.render_index([(MARKUP, MARKUP, [MARKUP])])):
        assert "<script" not in html and "&lt;script&gt;" in html


def test_a_long_table_is_cut_and_points_to_its_file():
    html = page("t")
    assert html.count(">1.2%<") == html.count(">–<") == 40
    assert "40 of 50 rows" in html and "tables/t.csv" in html
    assert re.findall(r"<b>(\w+ \d)\.", html) == ["Figure 1", "Table 1"]


@pytest.mark.parametrize(
    ("cell", "hint", "text"),
    [
        (np.int64(12345), "", "12,345"),
        (12345, "plain", "12345"),
        (-1.5e-9, "", "−1.50 × 10⁻⁹"),
        (0.99996, "percent", "99.9960%"),
        (0.0, "p", "< 1 × 10⁻³⁰⁰"),
        (float("inf"), "", "∞"),
        (None, "percent", "–"),
    ],
)
def test_numbers_are_shown_for_reading(cell, hint, text):
    assert show(cell, hint) == text


def test_csv_keeps_numbers_exact_and_formulas_as_text():
    header = ["=a", "^b.*$"]
    rows = [[text, -1 / 3] for text in ("=1+1", "+x", "-x", "@x", " =x", 'a"b,=')]
    read = list(csv.reader(io.StringIO(r.Table("t", "", header, rows).csv())))
    assert [row[0] for row in read] == ["'=a", "'=1+1", "'+x", "'-x", "'@x", "' =x", 'a"b,=']
    assert {float(row[1]) for row in read[1:]} == {-1 / 3}
    frame = r.guard_frame(pl.DataFrame(rows, header, orient="row").lazy()).collect()
    assert list(csv.reader(io.StringIO(frame.write_csv()))) == read


@pytest.mark.slow
def test_the_page_fits_a_phone_and_shows_its_pictures(tmp_path):
    browser = shutil.which("chromium") or pytest.skip("needs Chromium")
    (tmp_path / "report.html").write_text(page("long_name_" * 12), encoding="utf-8")
    (tmp_path / "phone.html").write_text(
        '<iframe src="report.html" width="360" onload="const d = this.contentDocument;'
        "document.title = [d.documentElement.scrollWidth <= 360, d.images[0].naturalWidth > 0]"
        '"></iframe>'
    )
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}/p"]
    command.append((tmp_path / "phone.html").as_uri())
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    assert "<title>true,true</title>" in done.stdout
