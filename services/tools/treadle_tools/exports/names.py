"""Names that a file system or Excel will take."""

import re
from collections.abc import Collection
from itertools import count

_SHEET_UNITS = 31


def file_stem(wanted: str) -> str:
    return re.sub(r"[^\w.()&+,-]+", "_", wanted).strip("._-")[:60] or "data"


def sheet_name(wanted: str, taken: Collection[str]) -> str:
    """Excel counts in UTF-16, ignores case, and keeps `History` for itself."""
    plain = re.sub(r"[\[\]:*?/\\\x00-\x1f\ufffe\uffff]", "_", wanted)
    used = {"history", *(name.lower() for name in taken)}

    def numbered(number: int) -> str:
        suffix = f" ({number})" * (number > 1)
        cut = plain.encode("utf-16-le")[: 2 * (_SHEET_UNITS - len(suffix))].decode("utf-16-le", "ignore")
        return (cut.strip("' ") or "Sheet") + suffix

    return next(name for name in map(numbered, count(1)) if name.lower() not in used)
