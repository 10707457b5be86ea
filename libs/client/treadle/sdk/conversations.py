import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, suppress

from cachetools import LRUCache

from treadle.sdk.errors import TreadleError
from treadle.sdk.images import ImageSource, encode_images
from treadle.sdk.streams import Frame, read_frames
from treadle.sdk.transport import Transport, chosen, parse, segment
from treadle.sdk.turns import Turn
from treadle_contracts.agents import Choices
from treadle_contracts.api import CancelAccepted, Created, Forked, TurnAccepted
from treadle_contracts.conversations.commands import OnBusy
from treadle_contracts.conversations.events import Rating
from treadle_contracts.conversations.views import ConversationSummary, Message, MessagePage, Session
from treadle_contracts.values import Page


class Conversations:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._cursors: LRUCache[str, str | None] = LRUCache(maxsize=10_000)
        """How far each conversation has been read. A message sent later has all its frames past that point."""

    # Beginning one

    async def create(
        self, *, title: str | None = None, choices: Choices | None = None, idempotency_key: str | None = None
    ) -> Created:
        """Its choices hold for every turn."""
        response = await self._transport.post("/v1/conversations", idempotency_key, title=title, **chosen(choices))
        created = parse(response, Created)
        self._cursors.setdefault(created.id, None)
        return created

    async def fork(
        self,
        conversation_id: str,
        text: str | None = None,
        *,
        at_sequence: int | None = None,
        choices: Choices | None = None,
        idempotency_key: str | None = None,
    ) -> Forked:
        """Copy the events up to `at_sequence`, and carry on from there, or with `text` in place of the open turn."""
        path, fields = conversation_path(conversation_id, "fork"), {"at_sequence": at_sequence, **chosen(choices)}
        return parse(await self._transport.settle("POST", path, idempotency_key, text=text, **fields), Forked)

    # Talking

    async def send(
        self,
        conversation_id: str,
        text: str,
        *,
        images: Sequence[ImageSource] = (),
        on_busy: OnBusy | None = None,
        choices: Choices | None = None,
        idempotency_key: str | None = None,
    ) -> Turn:
        """Store a message, and return without waiting for its answer. Its choices hold for this turn alone."""
        encoded = await asyncio.to_thread(encode_images, images) if images else None
        # The caller's own key may name an old turn, whose frames lie before the cursor.
        after = None if idempotency_key else await self._cursor(conversation_id)
        path, fields = conversation_path(conversation_id, "messages"), {"on_busy": on_busy, **chosen(choices)}
        response = await self._transport.post(path, idempotency_key, text=text, images=encoded, **fields)
        return self.turn(conversation_id, parse(response, TurnAccepted).turn_id, after=after)

    async def ask(
        self,
        conversation_id: str,
        text: str,
        *,
        images: Sequence[ImageSource] = (),
        on_busy: OnBusy | None = None,
        choices: Choices | None = None,
    ) -> AsyncGenerator[Frame]:
        """Send a message, and yield its turn's frames up to `done`."""
        turn = await self.send(conversation_id, text, images=images, on_busy=on_busy, choices=choices)
        async with aclosing(turn.frames()) as frames:
            async for frame in frames:
                yield frame

    def turn(self, conversation_id: str, turn_id: str, *, after: str | None = None) -> Turn:
        """A turn that began elsewhere, such as in a fork. Its frames are those past the cursor `after`."""
        return Turn(turn_id, conversation_id, lambda: self.stream(conversation_id, after=after))

    async def stream(self, conversation_id: str, *, after: str | None = None) -> AsyncGenerator[Frame]:
        """Every frame from the start, or from a frame's `cursor`. It waits for more and never ends."""
        path = conversation_path(conversation_id, "stream")
        async with aclosing(read_frames(self._transport, path, after)) as frames:
            async for frame in frames:
                if frame.cursor != after:
                    self._cursors[conversation_id] = frame.cursor
                yield frame

    async def cancel(
        self, conversation_id: str, turn_id: str | None = None, *, idempotency_key: str | None = None
    ) -> CancelAccepted:
        """Cancel a turn, by default the latest that was accepted."""
        path = conversation_path(conversation_id, "cancel")
        return parse(await self._transport.post(path, idempotency_key, turn_id=turn_id), CancelAccepted)

    # Looking back

    def list(self, *, search: str | None = None) -> AsyncIterator[ConversationSummary]:
        """Latest activity first."""
        return self._transport.items("/v1/conversations", Page[ConversationSummary], q=search)

    async def get(self, conversation_id: str) -> ConversationSummary:
        return parse(await self._transport.get(conversation_path(conversation_id)), ConversationSummary)

    def messages(self, conversation_id: str) -> AsyncIterator[Message]:
        """All of them, oldest first."""
        return self._transport.items(conversation_path(conversation_id, "messages"), Page[Message])

    async def history(self, conversation_id: str, *, limit: int = 100, before: str | None = None) -> MessagePage:
        """The newest messages, or those `before` a page's `next_cursor`, with the cursor to `stream` on from."""
        path = conversation_path(conversation_id, "messages")
        page = parse(await self._transport.get(path, backwards=True, limit=limit, cursor=before), MessagePage)
        self._cursors[conversation_id] = page.stream_cursor
        return page

    async def image(self, conversation_id: str, sha256: str) -> bytes:
        """One that was sent in the conversation, by the hash of its blob."""
        return (await self._transport.get(conversation_path(conversation_id, "images", sha256))).content

    async def session(self, conversation_id: str) -> Session:
        """Its working memory."""
        return parse(await self._transport.get(conversation_path(conversation_id, "session")), Session)

    # Keeping them in order

    async def rename(self, conversation_id: str, title: str, *, idempotency_key: str | None = None) -> None:
        await self._transport.settle("PATCH", conversation_path(conversation_id), idempotency_key, title=title)

    async def rate(
        self,
        conversation_id: str,
        turn_id: str,
        rating: Rating,
        *,
        comment: str | None = None,
        idempotency_key: str | None = None,
    ) -> None:
        path = conversation_path(conversation_id, "ratings")
        await self._transport.settle("POST", path, idempotency_key, turn_id=turn_id, rating=rating, comment=comment)

    async def erase(self, conversation_id: str, *, idempotency_key: str | None = None) -> None:
        """Returns once nothing is left of it or of its delegates. Its forks stay whole."""
        await self._transport.settle("DELETE", conversation_path(conversation_id), idempotency_key)
        self._cursors.pop(conversation_id, None)

    async def _cursor(self, conversation_id: str) -> str | None:
        if conversation_id not in self._cursors:
            # It only saves reading. A message can be stored while the turn engine, which keeps the history, is down.
            with suppress(TreadleError):
                path = conversation_path(conversation_id, "messages")
                newest = await self._transport.get(path, retry_seconds=0, backwards=True, limit=1)
                return parse(newest, MessagePage).stream_cursor
        return self._cursors.get(conversation_id)


def conversation_path(conversation_id: str, *parts: str) -> str:
    return "/".join(["/v1/conversations", *map(segment, (conversation_id, *parts))])
