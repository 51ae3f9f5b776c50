"""Users' text made to fit: measured, wrapped, and set in a font that has its glyphs."""

import re
import textwrap
from functools import cache

from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

FONT = "DejaVu Sans"  # ships with matplotlib, so Latin, Greek and Cyrillic look the same anywhere
SIZE = 8.0
SMALL = 7.0
DPI = 180

_RULER = RendererAgg(1, 1, DPI)


def families(text: str) -> list[str]:
    """Our font, then the installed ones needed for characters that it lacks."""
    needed = {FONT: None} | {_family(char): None for char in text if not char.isascii()}
    return list(needed)


def lacking(text: str) -> str:
    """The characters that no installed font has."""
    letters = (char for char in dict.fromkeys(text) if not char.isascii())
    return "".join(char for char in letters if ord(char) not in _characters(_family(char)))


@cache
def _family(char: str) -> str:
    return next((name for name in _installed() if ord(char) in _characters(name)), FONT)


@cache
def _installed() -> list[str]:
    """Upright families, sans-serif first. Last Resort has a box for every character."""
    upright = {f.name for f in fontManager.ttflist if f.style == "normal" and f.weight == 400}
    real = (name for name in upright if not name.replace(" ", "").startswith("LastResort"))
    return sorted(real, key=lambda name: (name != FONT, "Sans" not in name, name))


@cache
def _characters(family: str) -> frozenset[int]:
    return frozenset(get_font(findfont(FontProperties(family=[family]))).get_charmap())


@cache
def width(text: str, size: float = SIZE) -> float:
    """The width in inches of the longest line."""
    font = FontProperties(family=families(text), size=size)
    lines = text.split("\n")
    return max(_RULER.get_text_width_height_descent(s, font, False)[0] for s in lines) / DPI


def fit(text: str, inches: float, lines: int = 1, size: float = SIZE) -> str:
    """The text wrapped to a width. What is still too long loses its middle, not its unit."""
    text = " ".join("".join(c if c >= " " else " " for c in text).split())
    text = _elide(text, 300)
    if width(text, size) <= inches:
        return text
    per_line = max(2, int(len(text) * inches / width(text, size)))
    length = per_line * lines
    while True:
        rows = textwrap.wrap(_elide(text, length), per_line)
        if len(rows) > lines:
            length -= 1
        elif per_line > 2 and width("\n".join(rows), size) > inches:
            per_line -= 1
        else:
            return "\n".join(rows)


def _elide(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    head = length // 2
    return text[:head] + "…" + text[len(text) - (length - head - 1) :]


def number(value: float, spec: str = ".12g") -> str:
    """A number with a true minus sign, never −0, and a short exponent."""
    return re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", format(value, "z" + spec)).replace("-", "−")
