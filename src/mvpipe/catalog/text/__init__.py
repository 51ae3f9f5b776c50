"""Tables whose layout and types must be worked out from their cells: text files and sheets."""

from mvpipe.catalog.text.reader import open_text
from mvpipe.catalog.text.xlsx import open_xlsx

__all__ = ["open_text", "open_xlsx"]
