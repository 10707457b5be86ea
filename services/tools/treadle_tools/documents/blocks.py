"""What every format is read into: headings, paragraphs and the rows of tables, in reading order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from treadle_contracts.documents import Cause

MAX_HEADER_PIECES = 80

_PIECE = re.compile(r"[a-z]{1,6}|[A-Z][a-z]{1,4}|[A-Z]{1,2}|\d{1,2}|\S")


class Illegible(Exception):
    """Its message follows "<file name> cannot be read: ", and says what to do."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause: Cause = cause


@dataclass(frozen=True)
class Block:
    text: str
    level: int = 0
    """From 1 for a heading."""
    page: int | None = None
    header: str = ""
    """Of the table of which this is a row."""


def pieces(text: str) -> int:
    """About as many word pieces as MiniLM makes of it. Figures, marks and other scripts take far more than English."""
    return len(_PIECE.findall(text))


def table(rows: Sequence[Sequence[str]]) -> Iterator[Block]:
    """The header is the first row that is over half as full as the fullest. Rows above it are titles."""
    if not (rows := [row for row in rows if any(row)]):
        return
    filled = [sum(map(bool, row)) for row in rows]
    half = max(filled) / 2
    start = next(number for number, count in enumerate(filled) if count > half or count == half > 1)
    yield from (Block(" ".join(filter(None, row))) for row in rows[:start])
    names, body = rows[start], rows[start + 1 :]
    header = _line(names)
    if body and pieces(header) <= MAX_HEADER_PIECES:
        yield from (Block(_line(row), header=header) for row in body)
        return
    yield Block(header)
    for row in body:  # The header would crowd out its rows, so each value takes its name along.
        cells = zip_longest(names, row, fillvalue="")
        yield Block("\n".join(f"{name[:100]}: {cell}" if name else cell for name, cell in cells if cell))


def _line(cells: Sequence[str]) -> str:
    return " | ".join(cells).removesuffix(" | " * (len(cells) - 1 - max(at for at, cell in enumerate(cells) if cell)))
