"""Opening files, packed or not. Libraries get the open file, so none can take it for a URL."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from mvpipe.errors import MvpipeError, listing

MOST_BYTES_IN_MEMORY = 500_000_000
PACKINGS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}


def _unzip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise MvpipeError(
                f"{path} is a zip archive of {len(names)} files ({listing(names, 4)}). Unpack it, "
                "and give the path of the table."
            )
        return archive.open(names[0])


def _unpacker(path: Path) -> Callable[[Path], Any] | None:
    with path.open("rb") as file:
        head = file.read(10)
    if head.startswith(b"PK\3\4") and path.suffix.lower() == ".zip":  # an xlsx is one too
        return _unzip
    return next((opener for start, opener in PACKINGS.items() if re.match(start, head)), None)


def unpacked_name(path: Path) -> str:
    return re.sub(r"(?i)\.(gz|bz2|xz|zip)$", "", path.name)


def is_packed(path: Path) -> bool:
    return _unpacker(path) is not None


def open_stream(path: Path) -> BinaryIO:
    """The content, to be read from front to back."""
    return cast(BinaryIO, unpack(path)) if (unpack := _unpacker(path)) else path.open("rb")


def open_seekable(path: Path) -> BinaryIO:
    """The content, to be read in any order, for which a packed file is unpacked in memory."""
    if not is_packed(path):
        return path.open("rb")
    check_size(path, "Unpack it first.")
    with open_stream(path) as stream:
        return io.BytesIO(stream.read())


def check_size(path: Path, remedy: str) -> None:
    """Refuse a file that is too large to hold in memory, without holding it."""
    with open_stream(path) as stream:
        stream.seek(MOST_BYTES_IN_MEMORY)
        if stream.read(1):
            raise MvpipeError(
                f"{path} holds more than {MOST_BYTES_IN_MEMORY / 1e6:g} MB, the limit for a file "
                f"that must be read whole. {remedy}"
            )


@contextmanager
def blame(path: Path, format: str) -> Iterator[None]:
    """Report what a library raises on a damaged file, which can be any exception at all."""
    try:
        yield
    except (MvpipeError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno and error.filename:
            raise MvpipeError(f"{error.filename}: {error.strerror}.") from None
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise MvpipeError(
            f"{path} cannot be read as {format}: {cause}. If it is damaged or cut short, get it "
            "again; if it has another format, set read.format."
        ) from error


@contextmanager
def decoding(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise MvpipeError(
            f"{path} is not {encoding} text. Set read.encoding to the encoding that it was "
            "saved in, such as cp1252, latin-1 or utf-16, or save it as UTF-8."
        ) from None


def choose_table(path: Path, names: Mapping[int, str], wanted: int | str | None) -> int:
    """The number of the table that `read.table` asks for, by name or by number."""
    if not names:
        raise MvpipeError(f"{path} holds no table.")
    if wanted is None:
        matches = list(names)
    else:
        text = str(wanted)
        matches = (
            [number for number, name in names.items() if name == text]
            or [number for number, name in names.items() if name.casefold() == text.casefold()]
            or [number for number in names if str(number) == text]
        )
    if len(matches) == 1:
        return matches[0]
    problem = f"holds {len(names)} tables"
    if wanted is not None:
        problem = f'has {"several tables" if matches else "no table"} "{wanted}"'
    tables = listing((f"{n} ({name})" if name else n for n, name in names.items()), most=30)
    raise MvpipeError(
        f"{path} {problem}. Set read.table, or add :TABLE to the path, with the number or name "
        f"of one of these: {tables}."
    )
