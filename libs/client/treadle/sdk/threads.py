import asyncio
from collections.abc import AsyncIterator

from treadle.sdk.transport import POLL_SECONDS, Transport, segment
from treadle_contracts.threads import Commit, ThreadEvent
from treadle_contracts.values import Opaque, Page


class Threads:
    """The log of any kind of thread: a conversation, a dataset, …"""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def events(self, thread_id: str, *, after: int = 0, follow: bool = False) -> AsyncIterator[ThreadEvent]:
        """The events past sequence `after`. With `follow`, it waits for more and never ends."""
        path = f"/v1/threads/{segment(thread_id)}/events"
        while True:
            async for event in self._transport.items(path, Page[ThreadEvent], cursor=str(after)):
                after = event.sequence
                yield event
            if not follow:
                return
            await asyncio.sleep(POLL_SECONDS)

    def commits(self, thread_id: str) -> AsyncIterator[Commit[Opaque, Opaque]]:
        """Each input with the events that it caused: all that a replay needs."""
        return self._transport.items(f"/v1/threads/{segment(thread_id)}/commits", Page[Commit[Opaque, Opaque]])
