"""What a step of the dream is, and what it is given."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.threads import Thread
from treadle_contracts.tools import ToolSpec
from treadle_contracts.values import Tagged
from treadle_fabric.index import Index


class Send(Protocol):
    async def __call__(self, thread: Thread, command: Tagged, *, user: str = ...) -> None:
        """Returns once the command is decided, or raises its refusal. By default it comes from the dream's own user.

        Its id follows from the dream and the command's content, so a step that is run again repeats nothing.
        """


class Ask(Protocol):
    async def __call__(self, prompt: str, *, system: str = "") -> str | None:
        """A chat model's reply, or None if the dream's budget is spent or no model answers.

        Ask one at a time. What is asked about one user's private text may go only into results private to that user.
        """


@dataclass(frozen=True, kw_only=True)
class Dreaming:
    tenant: str
    id: str
    at: datetime
    """When the dream began. Steps take it for the present."""
    since: int
    until: int
    """What is new to this dream has a position in the log above `since`, and up to `until`."""
    connection: AsyncConnection
    """For reading the fabric's tables. They hold all that was logged before this step, by earlier steps too."""
    index: Index
    tools: tuple[ToolSpec, ...] = ()
    """Those that the tenant has."""
    send: Send
    """The only way to conclude anything, since all of the fabric's state must come back from the log."""
    ask: Ask


Step = Callable[[Dreaming], Awaitable[Mapping[str, int]]]
"""Returns counts of what it changed, by fixed names such as `kits_found`, for a report that admins read.

After a crash it is run again from its start. After a dream that failed, the next one has the same `since`.
"""
