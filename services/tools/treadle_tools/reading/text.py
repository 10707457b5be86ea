"""Bytes to tidy text: one encoding, one kind of line end, and one spelling for characters that look the same."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from treadle_tools.reading.findings import Notes, Unreadable, quoted

_CHUNK_CHARACTERS = 2**20
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
_NAME_THE_ENCODING = "upload it again with the option `encoding`, such as cp1252 (Excel on Windows) or utf-16."


def chunks(file: Path, encoding: str | None, notes: Notes) -> Iterator[str]:
    """The text in pieces that end where lines do. The first is large enough to find the header in."""
    try:
        with file.open(encoding=encoding or "utf-8") as text:
            chunk = text.read(_CHUNK_CHARACTERS).removeprefix("\ufeff")
            if len(_CONTROL.findall(chunk[:4096])) > max(1, len(chunk[:4096]) / 4):
                raise Unreadable(f"it is binary data, not a table. If it is text, {_NAME_THE_ENCODING}")
            while chunk:
                yield _tidy(chunk + text.readline(_CHUNK_CHARACTERS), notes)
                chunk = text.read(_CHUNK_CHARACTERS)
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            near = f" (near {error.object[max(0, error.start - 12) : error.end + 12]!r})"
        raise Unreadable(
            f"it is not {encoding or 'UTF-8'} text{near}. If it is a table, save it as UTF-8, or {_NAME_THE_ENCODING}"
        ) from None
    except (LookupError, ValueError):
        raise Unreadable(f"there is no encoding {quoted(encoding or '')}. Please {_NAME_THE_ENCODING}") from None


def _tidy(text: str, notes: Notes) -> str:
    if "\x00" in text or "\x1a" in text:
        notes.add("NUL and end-of-file characters were removed.")
        text = text.replace("\x00", "").replace("\x1a", "")
    if "\u00a0" in text or "\u202f" in text:
        notes.add("No-break spaces were read as spaces.")
        text = text.replace("\u00a0", " ").replace("\u202f", " ")
    if (composed := unicodedata.normalize("NFC", text)) != text:
        notes.add("Accents stored as separate characters were joined to their letters.")
    return composed
