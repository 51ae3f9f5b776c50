"""The `mvpipe` command."""

from mvpipe.cli.commands import main

__all__ = ["main"]
