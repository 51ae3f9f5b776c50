"""FITS tables. astropy reads the headers; rows have one length, so any stretch is a plain read."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from astropy.io import fits

from mvpipe.catalog.formats.astropy_header import annotate
from mvpipe.catalog.formats.cells import ARRAY, Field, from_numpy, numpy_dtype
from mvpipe.catalog.formats.files import choose_table, decoding, open_stream
from mvpipe.catalog.formats.typed import Stored, chunk_rows, pieces
from mvpipe.catalog.source import Span
from mvpipe.config import Read

MOST_CHUNK_BYTES = 1 << 25
# FITS has no unsigned integers and no signed bytes: it shifts the other kind by these amounts.
SHIFTED = {("u1", -(2**7)): "i1", ("i2", 2**15): "u2", ("i4", 2**31): "u4", ("i8", 2**63): "u8"}


@dataclass(frozen=True)
class Slot:
    """Where a value is in a row, and how it is coded: `zero + scale * stored`, unless `null`."""

    offset: int
    stored: np.dtype
    code: str
    scale: float
    zero: float
    null: int | str | None

    def decode(self, rows: bytes, width: int, encoding: str) -> pl.Series:
        raw: np.ndarray = np.ndarray(len(rows) // width, self.stored, rows, self.offset, width)
        raw = raw.astype(self.stored.newbyteorder("="))
        if self.code == "L":
            return from_numpy(raw == ord("T"), (raw != ord("T")) & (raw != ord("F")))
        if self.code == "X":
            return from_numpy(raw >= 128)
        gaps = None
        if self.null is not None and raw.dtype.kind in "iu":
            gaps = raw == int(self.null)
        if (self.scale, self.zero) == (1, 0):
            return from_numpy(raw, gaps, encoding)
        if self.scale == 1 and (shifted := SHIFTED.get((raw.dtype.str[1:], int(self.zero)))):
            whole = raw.view(shifted) + np.array(int(self.zero), shifted)
            # The standard's null is a stored value, in practice the least or the greatest.
            # astropy gives the shifted one.
            stored, given = np.iinfo(raw.dtype), np.iinfo(shifted)
            null = stored.min if self.null is None else int(self.null)
            if given.min <= null <= given.max and null not in (stored.min, stored.max):
                gaps = whole == null
            return from_numpy(whole, gaps)
        values = from_numpy(raw, gaps)
        if values.dtype == pl.String:
            values = values.str.strip_chars().replace(["", str(self.null).strip()], None)
        if self.scale == 1 and self.zero % 1 == 0 and raw.dtype.kind in "iu":
            return (values + pl.Series([int(self.zero)], dtype=pl.Int128)).cast(pl.Int64)
        return values.cast(pl.Float64) * self.scale + float(self.zero)


def describe(path: Path, read: Read) -> Stored:
    with warnings.catch_warnings(action="ignore"), open_stream(path) as file:
        size = file.seek(0, 2)
        file.seek(0)
        with fits.open(file, memmap=False, disable_image_compression=True) as hdus:
            names = {
                number: hdu.name
                for number, hdu in enumerate(hdus)
                if isinstance(hdu, fits.BinTableHDU | fits.TableHDU) and "ZIMAGE" not in hdu.header
            }
            last = hdus[-1].fileinfo()
            if size < last["datLoc"] + hdus[-1].size:
                raise EOFError("it ends before the data that its header announces")
            file.seek(last["datLoc"] + last["datSpan"])
            if file.read(8) == b"XTENSION":
                raise EOFError("the header of its last extension is incomplete")
            hdu = hdus[choose_table(path, names, read.table)]
            if hdu.header.get("ZTABLE"):
                raise ValueError("the table is tile-compressed; unpack it with funpack")
            fields, slots = zip(*_columns(hdu), strict=True)
            start, width = hdu.fileinfo()["datLoc"], hdu.header["NAXIS1"]
            frames = partial(_frames, path, read.encoding, start, width, slots)
            return Stored(annotate(fields, _yaml(hdu.header)), frames, hdu.header["NAXIS2"])


def _columns(hdu: fits.BinTableHDU | fits.TableHDU) -> Iterator[tuple[Field, Slot]]:
    header, is_ascii = hdu.header, isinstance(hdu, fits.TableHDU)
    offset = 0
    for number in range(1, header["TFIELDS"] + 1):
        name, unit, description, ucd, shape = (
            str(header.get(f"T{key}{number}") or "")
            for key in ("TYPE", "UNIT", "COMM", "UCD", "DIM")
        )
        form = fits.Column("_", header[f"TFORM{number}"], ascii=is_ascii).format
        code = form.format
        if is_ascii:
            offset, stored = header[f"TBCOL{number}"] - 1, np.dtype(f"S{form.width}")
        elif code == "X":
            stored = np.dtype("u1" if form.repeat == 1 else f"V{-(-form.repeat // 8)}")
        else:
            stored = np.dtype("u1" if code == "L" and form.repeat == 1 else form.dtype)
        scale, zero = header.get(f"TSCAL{number}", 1), header.get(f"TZERO{number}", 0)
        null = header.get(f"TNULL{number}")
        slot = Slot(offset, stored.newbyteorder(">"), code, scale, zero, null)
        offset += stored.itemsize
        if (code == "A" and "," in shape) or numpy_dtype(stored) == ARRAY:
            dtype: pl.DataType = ARRAY
        elif is_ascii and code != "A":
            dtype = pl.Int64() if code == "I" and (scale, zero) == (1, 0) else pl.Float64()
        else:
            dtype = slot.decode(bytes(offset), offset, "ascii").dtype
        if name and not description:
            description = re.sub(r"(?i)^label for.*", "", header.comments[f"TTYPE{number}"])
        nulls = (str(null).strip(),) if is_ascii and null is not None else ()
        yield Field(name, dtype, unit, description, ucd, nulls, is_ascii), slot


def _yaml(header: fits.Header) -> list[str]:
    """What astropy keeps in comments, where a 71st character says that a line goes on."""
    cards = header.get("COMMENT", ())
    text = "".join(card[:70] if len(card) == 71 else card + "\n" for card in cards)
    found = re.search(r"--BEGIN-ASTROPY-SERIALIZED-COLUMNS--\n(.*)--END-ASTROPY", text, re.S)
    return found[1].splitlines() if found else []


def _frames(
    path: Path,
    encoding: str,
    start: int,
    width: int,
    slots: Sequence[Slot],
    wanted: Sequence[int],
    span: Span,
) -> Iterator[pl.DataFrame]:
    step = min(chunk_rows(len(wanted)), MOST_CHUNK_BYTES // width + 1)
    with open_stream(path) as file, decoding(path, encoding):
        file.seek(start + span.start * width)
        for piece in pieces(span, step):
            rows = file.read((piece.stop - piece.start) * width)
            yield pl.DataFrame({str(n): slots[n].decode(rows, width, encoding) for n in wanted})
