"""The front door to every reader: which files a catalog names, and which format each one has."""

from mvpipe.catalog.formats.paths import expand
from mvpipe.catalog.formats.registry import open_source, side_files

__all__ = ["expand", "open_source", "side_files"]
