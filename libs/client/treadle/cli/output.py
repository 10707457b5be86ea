"""Where a command's results go: drawn for a person, or as JSON for a program."""

from collections.abc import AsyncIterator, Callable, Mapping
from typing import TypeVar

from treadle.terminal.screen import Screen

T = TypeVar("T")


class Output:
    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self.results, self.activity = Screen(), Screen(stderr=True)

    def show(self, result: T, draw: Callable[[Screen, T], None]) -> None:
        if self.as_json:
            self.results.json(result)
        else:
            draw(self.results, result)

    async def list(
        self, items: AsyncIterator[T], row: Callable[[T], Mapping[str, str]], limit: int | None = None
    ) -> None:
        taken: list[T] = []
        async for item in items:
            if len(taken) == limit:
                self.note(f"These are the first {limit}. --limit shows more.")
                break
            taken.append(item)
        if self.as_json:
            for item in taken:
                self.results.json(item)
        elif taken:
            self.results.table([row(item) for item in taken])
        else:
            self.note("There are none.")

    def confirm(self, sentence: str, **result: object) -> None:
        """For a change that has no result of its own."""
        self.show(result, lambda screen, _: screen.line(sentence))

    def note(self, text: str, style: str = "dim") -> None:
        self.activity.line(text, style)
