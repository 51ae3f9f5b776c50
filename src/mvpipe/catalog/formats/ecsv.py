"""ECSV: astropy reads the header, and polars the delimited text under it."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import polars as pl

from mvpipe.catalog.formats.astropy_header import labelled, load
from mvpipe.catalog.formats.cells import ARRAY, Field, numpy_dtype
from mvpipe.catalog.formats.lines import MOST_LINE_CHARACTERS, TextFile
from mvpipe.catalog.formats.typed import Stored
from mvpipe.catalog.source import COMMENT_OR_ROW, Span
from mvpipe.config import Read

NOT_DATA = r"^\s*(#|$)"


def describe(path: Path, read: Read) -> Stored:
    file = TextFile(path, read.encoding)
    lines = file.head()
    head = list(takewhile(re.compile(NOT_DATA).match, lines))
    comments = [line.strip()[1:] for line in head if line.strip() and not line.startswith("##")]
    header = load([line for line in comments if not line.startswith(" %ECSV")])
    separator = header.get("delimiter", " ")
    rows = csv.reader(lines[len(head) :], delimiter=separator, skipinitialspace=True)
    written, sample = next(rows, []), list(islice(rows, 20))
    # astropy writes text of no fixed length, such as a VOTable's, as JSON.
    encoded = [
        number
        for number, entry in enumerate(header["datatype"])
        if entry.get("subtype") == "json"
        and not any(cell.startswith(("[", "{")) for row in sample for cell in row[number:][:1])
    ]
    fields = [
        labelled(_field(entry | {"subtype": ""} if number in encoded else entry), entry)
        for number, entry in enumerate(header["datatype"])
    ]
    if " ".join(written).split() != " ".join(field.name for field in fields).split():
        raise ValueError("the names above its rows are not those that its header declares")
    return Stored(fields, partial(_frames, file, len(head) + 1, separator, len(fields), encoded))


def _field(entry: dict[str, str]) -> Field:
    declared = entry["datatype"]
    dtype: pl.DataType = pl.String()
    if re.search(r"\[|json", entry.get("subtype", "")) or declared.startswith("complex"):
        dtype = ARRAY
    elif re.fullmatch(r"bool|u?int\d*|float\d*", declared):
        dtype = numpy_dtype(np.dtype(declared.replace("128", "64")))
    return Field(str(entry["name"]), dtype, is_text=True)


def _frames(
    file: TextFile,
    skip: int,
    separator: str,
    count: int,
    encoded: Sequence[int],
    wanted: Sequence[int],
    span: Span,
) -> Iterator[pl.DataFrame]:
    record = pl.col("record")
    for records in _records(file, skip):
        if records.is_empty():
            continue
        if separator == " ":
            records = records.with_columns(record.str.strip_chars())
            if records["record"].str.contains("  ", literal=True).any():
                records = records.with_columns(record.str.replace_all(r'("[^"]*")|( ) +', "$1$2"))
        unquoted = record.str.replace_all(r'"[^"]*"', "")
        cells = unquoted.str.count_matches(separator, literal=True) + 1
        wrong = pl.format(f"has {{}} cells where the header declares {count}", cells)
        records = records.with_columns(
            reason=pl.when(record.str.starts_with("#"))
            .then(pl.lit(COMMENT_OR_ROW))
            .when(cells != count)
            .then(wrong)
        )
        sound = pl.when(pl.col("reason").is_null()).then(record).otherwise(pl.lit('""'))
        if wanted:
            frame = pl.read_csv(
                records.select(sound.str.join("\n") + "\n").item().encode(),
                has_header=False,
                separator=separator,
                schema={str(number): pl.String for number in range(count)},
            )
            decoded = pl.col(list(map(str, encoded))).str.json_path_match("$")
            records = records.hstack(frame.with_columns(decoded))
        yield records


def _records(file: TextFile, skip: int) -> Iterator[pl.DataFrame]:
    """The lines of data, joined wherever a quoted cell runs over the end of one."""
    record = pl.col("record")
    unfinished: list[pl.DataFrame] = []
    for lines in file.records(skip):
        lines = pl.concat([*unfinished, lines.select("line", "record")])
        in_quotes = lines["record"].str.count_matches('"', literal=True).cum_sum() % 2 == 1
        unfinished = []
        if in_quotes.any():
            start = pl.when(~in_quotes.shift(fill_value=False)).then("line").forward_fill()
            lines = lines.group_by(line=start, maintain_order=True).agg(record.str.join("\n"))
            if in_quotes[-1]:
                lines, unfinished = lines[:-1], [lines[-1:]]
                if len(unfinished[0]["record"].item()) > MOST_LINE_CHARACTERS:
                    break
        yield lines.filter(~record.str.contains(r"^(#[#\s].*|#|\s*)$"))
    if unfinished:
        raise ValueError(f"a quote on line {unfinished[0]['line'].item()} is never closed")
