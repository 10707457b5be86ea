"""What a reader has to say about a file: why it stopped, or what it skipped and converted."""

from collections.abc import Iterable, Sequence

_MOST_NOTES = 50


class Unreadable(Exception):
    """Its message follows "<file name> cannot be read: ", and gives the cause and what to do."""


class Empty(Unreadable):
    """There is nothing in it to lose."""


class Notes:
    def __init__(self) -> None:
        self._columns: dict[str, list[str]] = {}
        self._cautions: set[str] = set()

    def add(self, note: str, *, column: str | None = None) -> None:
        """A note that holds for several columns is told once."""
        self._columns.setdefault(note, []).extend([column] if column else [])

    def caution(self, note: str, *, column: str | None = None) -> None:
        """A note without which a query could go wrong."""
        self.add(note, column=column)
        self._cautions.add(note)

    def extend(self, other: "Notes") -> None:
        for note, columns in other._columns.items():
            self._columns.setdefault(note, []).extend(columns)
        self._cautions |= other._cautions

    def told(self, *, only_cautions: bool = False) -> tuple[str, ...]:
        notes = [
            f"In {listed(columns)}: {note}" if columns else note
            for note, columns in self._columns.items()
            if note in self._cautions or not only_cautions
        ]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES} more notes are left out."]
        return tuple(notes)


def quoted(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:80]}…")


def quoted_row(cells: Iterable[str | None]) -> str:
    return quoted(", ".join(filter(None, cells)))


def listed(texts: Sequence[str], *, of: int = 0) -> str:
    """`of` is how many there are, if `texts` holds only the first."""
    more = max(of, len(texts)) - len(texts[:8])
    return ", ".join(map(quoted, texts[:8])) + f" and {more:,} more" * bool(more)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
