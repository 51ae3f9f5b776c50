"""Telling whether two units are the same."""

import warnings
from typing import Any


def same_unit(first: str, second: str) -> bool:
    """Whether these spell one unit, as mas/yr and mas.yr**-1 do."""
    if first == second:
        return True
    from astropy.units import Unit

    def readings(text: str) -> list[Any]:
        formats = ("generic", "vounit", "cds")
        return [Unit(text, format=format, parse_strict="silent") for format in formats]

    with warnings.catch_warnings(action="ignore"):
        return any(unit in readings(second) for unit in readings(first))
