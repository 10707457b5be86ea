"""Unpacks compressed files and archives, within a limit. A member's name is only ever a label, and never a path."""

import bz2
import gzip
import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase
from pathlib import Path, PureWindowsPath
from typing import IO, cast
from zipfile import BadZipFile, ZipFile

from treadle_tools.reading.findings import Unreadable
from treadle_tools.reading.formats import Format

Opener = Callable[[], IO[bytes] | BufferedIOBase]

_DAMAGE = (BadZipFile, EOFError, OSError, UnicodeError, lzma.LZMAError, tarfile.TarError, zlib.error)


class OverLimit(Exception):
    """Unlike `Unreadable`, it refuses the whole upload."""


class Room:
    """What is left of the bytes that one upload may unpack to."""

    def __init__(self, folder: Path, limit: int) -> None:
        self._folder, self._limit, self._left, self._files = folder, limit, limit, 0

    def take(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise OverLimit(f"it unpacks to more than the limit of {self._limit:,} bytes. Upload it in smaller parts.")

    def unpack(self, opener: Opener) -> Path:
        self._files += 1
        file = self._folder / f"unpacked_{self._files}"
        with opener() as packed, file.open("wb") as unpacked:
            while piece := packed.read(2**20):
                self.take(len(piece))
                unpacked.write(piece)
        return file


@contextmanager
def damage_explained() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno not in (None, 22):
            raise  # The disk failed. A decompressor gives no number, or EINVAL if it is led to a false offset.
        raise Unreadable("it starts as a compressed file does, but is damaged or cut short. Pack it again.") from None


def members(file: Path, format_: Format) -> Iterator[tuple[str | None, Opener]]:
    """The files inside, without what file managers leave there. The one in a compressed file has no name."""
    match format_:
        case "zip":
            with ZipFile(file) as archive:
                for entry in archive.infolist():
                    if not entry.is_dir() and not _is_litter(entry.filename):
                        yield entry.filename, partial(_unzip, partial(archive.open, entry))
        case "tar":
            with tarfile.open(file, "r:") as tape:
                for member in tape:
                    if member.isfile() and not _is_litter(member.name):
                        yield member.name, cast(Opener, partial(tape.extractfile, member))
        case "gzip":
            yield None, partial(gzip.GzipFile, file)
        case "bz2":
            yield None, partial(bz2.BZ2File, file)
        case "xz":
            yield None, partial(lzma.LZMAFile, file)
        case "zstd":
            import pyarrow  # Only a worker may import it.

            yield None, partial(pyarrow.input_stream, file, compression="zstd")


def _unzip(open_member: Callable[[], IO[bytes]]) -> IO[bytes]:
    try:
        return open_member()
    except NotImplementedError:
        raise Unreadable("it is zipped by a method that is not read. Unpack it, and upload the file.") from None
    except RuntimeError:
        raise Unreadable("it has a password. Unpack it, and upload the file.") from None


def _is_litter(name: str) -> bool:
    path = PureWindowsPath(name)
    hidden = any(part == "__MACOSX" or (part.startswith(".") and part != "..") for part in path.parts)
    return hidden or path.name.startswith("~$") or path.name.lower() in ("thumbs.db", "desktop.ini")
