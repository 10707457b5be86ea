"""What a script is made of."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass

from treadle_contracts.values import Json


class Gate:
    """Pauses a reply after its first chunk, so that a test can act while the model is mid-sentence."""

    def __init__(self) -> None:
        self.reached = threading.Event()
        """Set once a reply has sent its first chunk."""
        self.abandoned = threading.Event()
        """Set when a client hangs up on a reply that is held."""
        self._opened: Future[None] = Future()
        # A running future cannot be cancelled, so one client that hangs up does not break the gate for the next.
        self._opened.set_running_or_notify_cancel()

    def open(self) -> None:
        """Let every held reply go on, and later ones straight through. Any thread may call this."""
        with suppress(InvalidStateError):
            self._opened.set_result(None)

    async def _pass(self) -> None:
        self.reached.set()
        try:
            await asyncio.wrap_future(self._opened)
        except asyncio.CancelledError:
            self.abandoned.set()
            raise


@dataclass(frozen=True)
class Call:
    """A tool call. Arguments given as a string are sent as they stand, even if they are not JSON."""

    name: str
    arguments: Json | str
    id: str | None = None


@dataclass(frozen=True)
class Reply:
    """A streamed reply: its reasoning and text word by word, then its calls in fragments, then its usage."""

    text: str = ""
    _: KW_ONLY
    reasoning: str = ""
    calls: Sequence[Call] = ()
    finish_reason: str | None = None
    """By default `tool_calls` if there are calls, else `stop`."""
    usage: tuple[int, int] | None = (10, 5)
    """Input and output tokens. None reports no usage."""
    hold: Gate | None = None
    cut: bool = False
    """End the stream with no finish reason, no usage and no `[DONE]`."""
    chunks: Sequence[Json | bytes] | None = None
    """Sent in place of the content, finish reason and usage: a dict as one `data:` frame, bytes as they stand."""


@dataclass(frozen=True)
class Refusal:
    """An HTTP error in place of a reply."""

    status: int
    message: str
    retry_after: float | str | None = None
    """The `Retry-After` header: seconds, or an HTTP date."""
