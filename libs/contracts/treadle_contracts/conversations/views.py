"""What can be asked about conversations."""

from datetime import datetime
from typing import Literal

from treadle_contracts.plans import Plan
from treadle_contracts.queries import Query
from treadle_contracts.values import Page, Value


class Message(Value):
    id: str
    turn_id: str
    role: Literal["user", "assistant"]
    text: str
    at: datetime


class ListMessages(Query[Page[Message]]):
    service = "turns"
    name = "list_messages"

    conversation_id: str
    cursor: int = 0
    limit: int = 100


class FailedApproach(Value):
    tool: str
    arguments_hash: str
    arguments: str
    """The start of them, as JSON."""
    message: str
    lasting: bool
    """Whether it would fail in a later turn too."""


class Session(Value):
    """A conversation's working memory, derived from its log."""

    goal: str | None = None
    stage: Literal["starting", "exploring", "executing", "answered"] = "starting"
    plan: Plan | None = None
    active_datasets: tuple[str, ...] = ()
    verified_keys: tuple[str, ...] = ()
    failed_approaches: tuple[FailedApproach, ...] = ()


class GetSession(Query[Session]):
    service = "turns"
    name = "get_session"

    conversation_id: str
