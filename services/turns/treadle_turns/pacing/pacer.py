"""Holds a replica's calls until their turn in the line that all replicas share."""

import asyncio
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator

from treadle_runtime.executor import Aside
from treadle_runtime.shared import Shared
from treadle_runtime.volatile import Volatile
from treadle_turns.pacing import fairness
from treadle_turns.pacing.fairness import Call, Line

POLL_SECONDS = 0.05
SHOWN_PER_TENANT = 32
"""Of its chat and of its batch work. The rest of a flood waits here, so the shared line stays small."""
_MOMENT_SECONDS = 0.25

_Waiting = dict[Call, asyncio.Future[None]]


class Pacer:
    def __init__(self, volatile: Volatile) -> None:
        self._lines = Shared(volatile, "rate", Line())
        self._replica = uuid.uuid4().hex
        self._waiting: dict[str, _Waiting] = {}
        self._askers: dict[str, asyncio.Task[None]] = {}

    async def wait(self, limit: str, call: Call, aside: Aside) -> None:
        """Calls with the same `limit` share a line. A wait of more than a moment is made inside `aside`."""
        waiting = self._waiting.setdefault(limit, {})
        admitted = waiting[call] = asyncio.Future[None]()
        if limit not in self._askers:
            self._askers[limit] = asyncio.create_task(self._keep_asking(limit, waiting))
        try:
            if not (await asyncio.wait([admitted], timeout=_MOMENT_SECONDS))[0]:
                with aside():
                    await admitted
            admitted.result()
        finally:
            waiting.pop(call, None)

    def correct(self, limit: str, call: Call, seconds: float) -> None:
        """Say what a call did take."""
        if more := seconds - call.seconds:
            self._lines.change(limit, ["line"], lambda lines: ([fairness.corrected(lines[0], call.tenant, more)], None))

    async def _keep_asking(self, limit: str, waiting: _Waiting) -> None:
        try:
            while waiting:
                shown = list(_foremost(waiting))
                admitted = await self._ask(limit, shown)
                for call in shown:
                    if call.id in admitted and (future := waiting.pop(call, None)) and not future.done():
                        future.set_result(None)
                if not admitted:
                    await asyncio.sleep(POLL_SECONDS)
        except Exception as error:
            for future in waiting.values():
                future.set_exception(error)
        finally:
            del self._askers[limit]

    async def _ask(self, limit: str, calls: list[Call]) -> tuple[str, ...]:
        def rule(lines: list[Line]) -> tuple[list[Line], tuple[str, ...]]:
            line, admitted = fairness.ask(lines[0], self._replica, calls, time.time())
            return [line], admitted

        return await self._lines.change(limit, ["line"], rule)


def _foremost(calls: Iterable[Call]) -> Iterator[Call]:
    seen = Counter[tuple[str, bool]]()
    for call in calls:
        seen[call.tenant, call.batch] += 1
        if seen[call.tenant, call.batch] <= SHOWN_PER_TENANT:
            yield call
