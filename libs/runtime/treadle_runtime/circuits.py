"""Circuit breakers: calls to something that keeps failing are turned down for a while, and then tried one at a time."""

import math
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from treadle_contracts.tools import Err
from treadle_contracts.values import Value
from treadle_runtime.settings import Settings
from treadle_runtime.shared import Shared
from treadle_runtime.tools import Erred

if TYPE_CHECKING:
    from treadle_runtime.volatile import Volatile

R = TypeVar("R")


class Circuit(Value):
    failures: int = 0
    """In a row."""
    open_until: float | None = None
    """None while it is closed. Once this has passed it is half open."""

    def entered(self, now: float, rest: float) -> tuple["Circuit", float]:
        """With the seconds for which the call is turned down. A trial call shuts the way behind it."""
        if self.open_until is None:
            return self, 0
        if now < self.open_until:
            return self, self.open_until - now
        return Circuit(failures=self.failures, open_until=now + rest), 0

    def failed(self, now: float, rest: float, limit: int) -> "Circuit":
        return Circuit(failures=self.failures + 1, open_until=now + rest if self.failures + 1 >= limit else None)


class Circuits:
    """Each belongs to one tenant, so nobody's failures shut a tool for another."""

    def __init__(self, settings: Settings, volatile: Callable[[], "Volatile"]) -> None:
        self._limit, self._rest = settings.circuit_failures, settings.circuit_rest_seconds
        self._volatile = volatile
        self._used = False

    async def enter(self, tenant: str, name: str, *, remote: bool) -> None:
        """Raises if it is open. A local tool's call goes to Redis only once this replica has seen that tool fail."""
        if not remote and not self._has_failed(tenant, name):
            return
        if wait := await self._change(tenant, name, lambda circuit: circuit.entered(time.time(), self._rest)):
            message = f"{name} keeps failing, so this call was not made. Try again in {math.ceil(wait)} s."
            raise Erred(Err(err_kind="unavailable", message=message))

    async def leave(self, tenant: str, name: str, *, failed: bool) -> None:
        if failed:
            await self._change(tenant, name, lambda was: (was.failed(time.time(), self._rest, self._limit), None))
        elif self._has_failed(tenant, name):
            await self._change(tenant, name, lambda _: (Circuit(), None))

    def _has_failed(self, tenant: str, name: str) -> bool:
        return self._used and self._shared.last_seen(tenant, name).failures > 0

    async def _change(self, tenant: str, name: str, rule: Callable[[Circuit], tuple[Circuit, R]]) -> R:
        def of_one(circuits: list[Circuit]) -> tuple[list[Circuit], R]:
            circuit, result = rule(circuits[0])
            return [circuit], result

        self._used = True
        return await self._shared.change(tenant, [name], of_one)

    @cached_property
    def _shared(self) -> Shared[Circuit]:
        return Shared(self._volatile(), "circuit", Circuit())
