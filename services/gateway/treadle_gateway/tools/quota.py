"""How many more calls each tenant may queue."""

from contextlib import suppress
from dataclasses import dataclass

from cachetools import TTLCache

from treadle_contracts.problems import Refused
from treadle_runtime.outages import OUTAGES
from treadle_runtime.service import Service

RETRY_SECONDS = 5
_TRUSTED_SECONDS = 1


class QueueFull(Refused):
    def __init__(self, limit: int) -> None:
        detail = f"This tenant has {limit:,} tool calls queued or running. Wait for some to finish, or cancel some."
        super().__init__(429, "queue_full", detail)
        self.headers = {"Retry-After": str(RETRY_SECONDS)}


@dataclass
class _Queue:
    length: int


class Quota:
    """Counts a tenant's queue at most once a second while there is room, and in between counts what it has let in."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._queues = TTLCache[str, _Queue](maxsize=10_000, ttl=_TRUSTED_SECONDS)

    async def admit(self, tenant: str) -> None:
        service = self._service
        limit = service.settings.quota("max_queued_calls", tenant)
        if not (queue := self._queues.get(tenant)) or queue.length >= limit:
            with suppress(*OUTAGES):
                queue = _Queue(await service.streams.effects.count_subjects(service.subjects.calls_of(tenant)))
                self._queues[tenant] = queue
        if queue:  # Commands are stored even while the effects queue is away.
            if queue.length >= limit:
                raise QueueFull(limit)
            queue.length += 1
