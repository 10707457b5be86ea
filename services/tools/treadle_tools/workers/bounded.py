"""Runs a tool's function in a worker, and makes the tool's answer of whatever stops it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from treadle_contracts.tools import Err, Hint
from treadle_runtime.tools import Erred, Hinted
from treadle_tools.workers.bounds import Bounds, outcome
from treadle_tools.workers.pool import OutOfMemory, OutOfTime, Workers

T = TypeVar("T")


@dataclass(frozen=True)
class Bounded:
    workers: Workers
    bounds: Bounds

    async def run(self, call: Callable[[], T | Hint | Err]) -> T:
        """Raises the hint or error that `call` returns, the `Mistake` that it raises, or the limit that it passes."""
        bounds = self.bounds
        try:
            result = await self.workers.run(
                partial(outcome, call, bounds), memory_mb=bounds.memory_mb, seconds=bounds.seconds
            )
        except OutOfTime:
            raise Erred(bounds.out_of_time()) from None
        except OutOfMemory:
            raise Erred(bounds.out_of_memory()) from None
        if isinstance(result, Hint):
            raise Hinted(result)
        if isinstance(result, Err):
            raise Erred(result)
        return result
