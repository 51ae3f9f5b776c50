"""Keep text from being run as a formula when a CSV file is opened in a spreadsheet."""

import re
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import polars as pl

Frame = TypeVar("Frame", "pl.DataFrame", "pl.LazyFrame")

# Means the same to Python's and to polars' regular expressions.
_FORMULA = r"^([ \n]*[=+\-@\t\r])"


def guard_text(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would take it for a formula."""
    return re.sub(_FORMULA, r"'\1", text)


def guard_frame(frame: Frame) -> Frame:
    """The frame with `guard_text` applied to its column names and text columns."""
    import polars as pl

    columns = []
    names = set(frame.collect_schema())
    for i, (name, dtype) in enumerate(frame.collect_schema().items()):
        column = pl.nth(i)  # by position, as polars reads some names as patterns
        if dtype in (pl.String, pl.Categorical, pl.Enum):
            column = column.cast(pl.String).str.replace(_FORMULA, "'${1}")
        guarded = guard_text(name)
        while guarded != name and guarded in names:
            guarded = "'" + guarded
        columns.append(column.alias(guarded))
    return frame.select(columns)
