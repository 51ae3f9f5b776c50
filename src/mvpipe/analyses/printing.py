"""Results as aligned text."""

from collections.abc import Iterable, Sequence

import numpy as np

MOST_LINES = 10


def table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    """The first column is set to the left and the others to the right."""
    cells = [[_cell(value) for value in line] for line in (header, *lines)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, values, widths)]).rstrip()
        for name, *values in cells
    )


def leading(header: Sequence[str], columns: Sequence[np.ndarray]) -> str:
    """A table of the first few values of long columns."""
    more = len(columns[0]) - MOST_LINES
    text = table(header, zip(*(column[:MOST_LINES] for column in columns), strict=True))
    return f"{text}\nand {more} more" if more > 0 else text


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if np.isnan(value) else f"{value:.4g}"
    return "-" if value is None else str(value)
