"""IPAC tables: astropy reads the header, which gives each column its place in the line."""

import re
from itertools import takewhile
from pathlib import Path

import polars as pl
from astropy.io import ascii

from mvpipe.catalog.formats.cells import Field
from mvpipe.catalog.formats.lines import FixedWidth, TextFile
from mvpipe.catalog.formats.typed import Stored
from mvpipe.config import Read

NOT_DATA = r"^[\\|]|^\s*$"
DTYPES = {ascii.IntType: pl.Int64(), ascii.FloatType: pl.Float64(), ascii.StrType: pl.String()}


def describe(path: Path, read: Read) -> Stored:
    file = TextFile(path, read.encoding)
    head = list(takewhile(re.compile(NOT_DATA).match, file.head()))
    reader = ascii.Ipac()
    reader.data.fill_values = []
    reader.header.get_cols(head)
    nulls = {name: null for null, _, name in reader.data.fill_values}
    # IRSA explains each column in two comments: "\ ra (deg)", then "\ ___ Right ascension".
    explained = dict(re.findall(r"^\\ (\S+).*\n\\ _+ (.*\S)", "\n".join(head), re.M))
    fields = []
    for column in reader.header.cols:
        if column.type not in DTYPES:
            raise ValueError("its header has no line of types")
        fields.append(
            Field(
                column.name,
                DTYPES[column.type],
                unit=column.unit or "",
                description=explained.get(column.name, ""),
                nulls=(nulls.get(column.name) or "null",),
                is_text=True,
            )
        )
    places = [range(column.start, column.end) for column in reader.header.cols]
    return Stored(fields, FixedWidth(file, 1, NOT_DATA, fields, places))
