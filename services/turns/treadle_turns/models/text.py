"""Text that arrives in pieces, which may end in the middle of a character."""

from typing import cast

from treadle_contracts.values import storable


def whole(text: str) -> str:
    """Join surrogate pairs that came in two pieces, then replace what cannot be stored."""
    if not text.isascii():
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return cast(str, storable(text))


class StreamedText:
    """What `add` and `finish` return is storable, and adds up to exactly `str(self)`."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._half = ""

    def add(self, piece: str) -> str:
        piece, self._half = self._half + piece, ""
        if "\ud800" <= piece[-1:] <= "\udbff":
            piece, self._half = piece[:-1], piece[-1]
        self._pieces.append(whole(piece))
        return self._pieces[-1]

    def finish(self) -> str:
        self._pieces.append(whole(self._half))
        self._half = ""
        return self._pieces[-1]

    def __str__(self) -> str:
        return "".join(self._pieces)
