"""Errors that are the user's to fix, and so are shown without a traceback."""

import difflib
from collections.abc import Iterable


class MvpipeError(ValueError):
    """Bad input or settings. The message says where, what, and what to do."""


class NotEstimableError(MvpipeError):
    """The rows cannot support this fit. A run notes the reason and goes on without it."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them when none is near."""
    names = {candidate.casefold(): candidate for candidate in known}
    if nearest := difflib.get_close_matches(name.casefold(), names, n=1):
        return f'Did you mean "{names[nearest[0]]}"?'
    return f"Choose from: {listing(names.values(), most=30)}."


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names joined by commas, cut short after `most`."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def explain(error: MvpipeError | OSError | MemoryError, place: object = ".") -> str:
    """The message for a failure that is no fault of mvpipe's; `place` is where it was writing."""
    if isinstance(error, MemoryError):
        return "Out of memory. Allow more, or use fewer features or a smaller shard_rows."
    if isinstance(error, OSError):
        return f"{error.filename or place}: {error.strerror or error}."
    return str(error)
