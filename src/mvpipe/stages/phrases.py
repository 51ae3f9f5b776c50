"""Numbers as they read in a sentence."""

from typing import SupportsFloat

from mvpipe.report.cells import show


def quoted(name: str) -> str:
    """A class in a sentence, where names such as g or member would otherwise read as words."""
    return f"“{name}”"


def percent(share: SupportsFloat) -> str:
    return show(float(share), "percent")


def level(share: float) -> str:
    """A share that the user chose, with the digits that they gave."""
    return f"{100 * share:.10g}%"


def number(value: float) -> str:
    return show(float(value))


def p_value(p: float) -> str:
    text = show(float(p), "p")
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def count(n: float, noun: str = "row", plural: str = "") -> str:
    return f"1 {noun}" if n == 1 else f"{n:,.0f} {plural or noun + 's'}"
