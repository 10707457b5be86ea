from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from dataclasses import dataclass, field

from cachetools import LRUCache

from treadle.sdk.streams import Frame, read_frames
from treadle.sdk.transport import Transport, parse, segment
from treadle_contracts.api import CancelAccepted, Created, TurnAccepted
from treadle_contracts.conversations.views import Message
from treadle_contracts.values import Page


@dataclass(frozen=True)
class Turn:
    """A message that is stored. Its turn runs whether or not anyone reads the frames."""

    id: str
    conversation_id: str
    _stream: Callable[[], AsyncGenerator[Frame]] = field(repr=False, compare=False)

    async def frames(self) -> AsyncGenerator[Frame]:
        """This turn's frames, from its first to its `done`."""
        async with aclosing(self._stream()) as stream:
            async for frame in stream:
                if frame.data.get("turn_id") == self.id:
                    yield frame
                    if frame.type == "done":
                        return


class Conversations:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._cursors: LRUCache[str, str | None] = LRUCache(maxsize=10_000)
        """How far each conversation has been read. A message sent later has all its frames past that point."""

    async def create(self, *, idempotency_key: str | None = None) -> Created:
        return parse(await self._transport.post("/v1/conversations", idempotency_key), Created)

    async def send(self, conversation_id: str, text: str, *, idempotency_key: str | None = None) -> Turn:
        """Store a message, and return without waiting for its answer."""
        # The caller's own key may name an old turn, whose frames lie before the cursor.
        after = None if idempotency_key else self._cursors.get(conversation_id)
        response = await self._transport.post(_path(conversation_id, "messages"), idempotency_key, text=text)
        turn_id = parse(response, TurnAccepted).turn_id
        return Turn(turn_id, conversation_id, lambda: self.stream(conversation_id, after=after))

    async def ask(self, conversation_id: str, text: str) -> AsyncGenerator[Frame]:
        """Send a message, and yield its turn's frames up to `done`."""
        turn = await self.send(conversation_id, text)
        async with aclosing(turn.frames()) as frames:
            async for frame in frames:
                yield frame

    async def stream(self, conversation_id: str, *, after: str | None = None) -> AsyncGenerator[Frame]:
        """Every frame from the start, or from a frame's `cursor`. It waits for more and never ends."""
        async with aclosing(read_frames(self._transport, _path(conversation_id, "stream"), after)) as frames:
            async for frame in frames:
                if frame.cursor != after:
                    self._cursors[conversation_id] = frame.cursor
                yield frame

    async def cancel(
        self, conversation_id: str, turn_id: str | None = None, *, idempotency_key: str | None = None
    ) -> CancelAccepted:
        """Cancel a turn, by default the latest that was accepted."""
        response = await self._transport.post(_path(conversation_id, "cancel"), idempotency_key, turn_id=turn_id)
        return parse(response, CancelAccepted)

    def messages(self, conversation_id: str) -> AsyncIterator[Message]:
        """Oldest first."""
        return self._transport.items(_path(conversation_id, "messages"), Page[Message])


def _path(conversation_id: str, route: str) -> str:
    return f"/v1/conversations/{segment(conversation_id)}/{route}"
