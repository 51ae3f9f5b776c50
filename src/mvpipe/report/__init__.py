"""Sections in, one self-contained HTML page out."""

from mvpipe.report.content import Block, Code, Entry, Note, Paragraph, Picture, Section, Table
from mvpipe.report.pages import render_index, render_report
from mvpipe.report.spreadsheet import guard_frame, guard_text

__all__ = [
    "Block",
    "Code",
    "Entry",
    "Note",
    "Paragraph",
    "Picture",
    "Section",
    "Table",
    "guard_frame",
    "guard_text",
    "render_index",
    "render_report",
]
