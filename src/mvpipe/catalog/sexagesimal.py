"""Coordinates written as hours or degrees, minutes and seconds."""

import re

import polars as pl

from mvpipe.catalog.source import Column

PATTERN = (
    r"^\s*(?P<sign>[-+−]?)\s*(?P<whole>[0-9]{1,3})(?:\s*[:hd°]\s*|\s+)"
    r"(?P<minutes>[0-5]?[0-9](?:[.,][0-9]*)?)"
    r"(?:(?:\s*[:m'′]\s*|\s+)(?P<seconds>(?:[0-5]?[0-9](?:[.,][0-9]*)?|60(?:[.,]0*)?)))?"
    r"""\s*(?:''|[ms'′"″])?\s*$"""
)
_NAME = r"(?:^|[^a-z])(?:{})(?:[jb]|hms|dms|icrs|sex|str)?(?:$|[^a-z])"
_RIGHT_ASCENSION = re.compile(_NAME.format("ra|alpha|α|right.?ascension"))
_IN_DEGREES = re.compile(_NAME.format("de|decl?|delta|δ|declination|g?lat|g?long?|(lat|long)itude"))


def degrees(column: Column, sample: pl.Series, text: pl.Expr) -> pl.Expr | None:
    """`text` in degrees (null where unreadable), or None unless the column is such a coordinate.

    `sample` holds some of the column's values. They alone cannot tell a right ascension from a
    time of day, so the name, unit or UCD must say that it is one.
    """
    values = sample.str.strip_chars().replace("", None).drop_nulls()
    written = values.filter(values.str.contains(PATTERN))
    if 2 * len(written) <= len(values):
        return None
    name = column.name.casefold().replace(".", "")
    if "d:m" in column.unit or written.str.contains("[d°]").all():
        return _value(text)
    if column.ucd.startswith("time"):
        return None
    if column.ucd.startswith("pos.eq.ra") or _RIGHT_ASCENSION.search(name):
        past_a_day = written.str.extract(r"(\d+)").cast(pl.Int64) > 24
        if past_a_day.sum() > max(1, len(written) / 10):
            return _value(text)
        hours = _value(text)
        return pl.when(hours.is_between(0, 24)).then(15 * hours)
    if column.ucd.startswith(("pos.eq.dec", "pos.galactic")) or _IN_DEGREES.search(name):
        return _value(text)
    return None


def _value(text: pl.Expr) -> pl.Expr:
    def part(name: str) -> pl.Expr:
        return pl.field(name).str.replace(",", ".", literal=True).cast(pl.Float64)

    size = part("whole") + part("minutes") / 60 + part("seconds").fill_null(0) / 3600
    # The sign is read as text, because -00 is the number 0.
    signed = pl.when(pl.field("sign").is_in(["-", "−"])).then(-size).otherwise(size)
    parts = text.str.extract_groups(PATTERN)
    return parts.struct.with_fields(signed.alias("value")).struct.field("value")
