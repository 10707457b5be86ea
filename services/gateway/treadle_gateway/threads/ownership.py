"""A thread belongs to the user whose command began it."""

from cachetools import TTLCache

from treadle_contracts.identity import Principal
from treadle_contracts.problems import not_found
from treadle_contracts.threads import OWNERS, THREAD_ID, Input, Thread
from treadle_contracts.values import Opaque
from treadle_runtime.log import AnyCommit
from treadle_runtime.service import Service


class Ownership:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._owners = TTLCache[Thread, str](maxsize=10_000, ttl=60)

    async def find(self, principal: Principal, thread_id: str, kind: str | None) -> Thread:
        """The tenant is the caller's own, so no id can lead into another's subjects."""
        thread = Thread(tenant=principal.tenant, id=thread_id)
        well_formed = THREAD_ID.fullmatch(thread_id) and thread.kind in OWNERS and kind in (None, thread.kind)
        if not well_formed or await self._owner(thread) != principal.user:
            raise not_found(kind or "thread")
        return thread

    async def _owner(self, thread: Thread) -> str | None:
        if owner := self._owners.get(thread):
            return owner
        # The first command waits in its queue while the owning service is down, and may move between two looks.
        first = await self._logged(thread) or await self._queued(thread) or await self._logged(thread)
        if first and first.principal:
            owner = self._owners[thread] = first.principal.user
        return owner

    async def _logged(self, thread: Thread) -> Input[Opaque] | None:
        entry = await self._service.log.next(thread, AnyCommit)
        return entry.commit.input if entry else None

    async def _queued(self, thread: Thread) -> Input[Opaque] | None:
        stored = await self._service.streams.commands.next(self._service.subjects.command(thread))
        return await self._service.payloads.unpack(stored.data, Input[Opaque]) if stored else None
