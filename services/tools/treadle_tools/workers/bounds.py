"""The limits of one call in a worker, and how the call says that it cannot go on. Workers import this."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import duckdb

from treadle_contracts.tools import Alternative, Err, Hint

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Bounds:
    seconds: float
    memory_mb: int

    def out_of_time(self) -> Err:
        message = f"The work was stopped at the limit of {self.seconds:g} seconds. Use fewer rows or columns."
        return Err(err_kind="timeout", message=message)

    def out_of_memory(self) -> Err:
        message = f"The work needs more than the limit of {self.memory_mb} MB. Use fewer rows or columns."
        return Err(err_kind="limit", message=message)


class Mistake(Exception):
    """Answers with a hint, from however deep in a worker's function."""

    def __init__(self, message: str, alternatives: Iterable[Alternative] = ()) -> None:
        super().__init__(message)
        self.hint = Hint(hint_kind="schema", message=message, alternatives=tuple(alternatives))


def outcome(call: Callable[[], T], bounds: Bounds) -> T | Hint | Err:
    try:
        return call()
    except Mistake as mistake:
        return mistake.hint
    except (MemoryError, duckdb.OutOfMemoryException):
        return bounds.out_of_memory()
