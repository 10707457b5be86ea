"""What can be asked about conversations."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from treadle_contracts.conversations.events import EndReason, Purpose, Rating, TurnError
from treadle_contracts.datasets import Column
from treadle_contracts.models import Image
from treadle_contracts.plans import Plan
from treadle_contracts.queries import Query
from treadle_contracts.tools import Card, ToolResult, ToolWarning
from treadle_contracts.values import Json, Page, Value

TurnStatus = Literal["queued", "running", "awaiting_approval"] | EndReason


class ConversationSummary(Value):
    id: str
    title: str | None
    """By default the start of its first message."""
    purpose: Purpose
    source_id: str | None
    """The conversation that it was forked from."""
    created_at: datetime
    active_at: datetime
    """When it last took a message or ended a turn."""
    snippet: str | None = None
    """In a search, plain text from around the match."""


class ListConversations(Query[Page[ConversationSummary]]):
    """The principal's own chats, latest activity first."""

    service = "turns"
    name = "list_conversations"

    search: str | None = None
    cursor: int = 0
    limit: int = 100


class GetConversation(Query[ConversationSummary]):
    service = "turns"
    name = "get_conversation"

    conversation_id: str


class Approval(Value):
    """A call that waits for a decision."""

    conversation_id: str
    """Where to decide it, which for a delegate's call is the delegate's conversation."""
    call_id: str
    name: str
    arguments: Json
    at: datetime


class PendingApproval(Approval):
    root_conversation_id: str
    """Where the user sees it."""


class ListApprovals(Query[Page[PendingApproval]]):
    """The principal's own, oldest first."""

    service = "turns"
    name = "list_approvals"

    cursor: tuple[int, int] | None = None
    limit: int = 100


class AttachedImage(Image):
    type: Literal["image"] = "image"


class AttachedDataset(Value):
    type: Literal["dataset"] = "dataset"
    id: str
    name: str
    rows: int
    columns: tuple[Column, ...]


class Delegation(Value):
    conversation_id: str
    agent: str
    task: str


class ShownCall(Value):
    id: str
    sequence: int
    name: str
    arguments: Json
    result: ToolResult | None = None
    """None while it is open. Its cards are among the message's."""
    delegates: tuple[Delegation, ...] = ()


class Passage(Value):
    """Reasoning, or text that the model wrote on the way to its answer."""

    sequence: int
    type: Literal["text", "reasoning"]
    text: str


class Contents(Value):
    """What a message holds beside its text. The ids of calls and cards are the `display_id`s of their frames."""

    attachments: tuple[Annotated[AttachedImage | AttachedDataset, Field(discriminator="type")], ...] = ()
    tool_calls: tuple[ShownCall, ...] = ()
    cards: tuple[Card, ...] = ()
    approvals: tuple[Approval, ...] = ()
    """Those still pending."""
    warnings: tuple[ToolWarning, ...] = ()


class Message(Contents):
    """What the user sent, or all that the agent did in answer. `status`, `error` and `rating` are the turn's."""

    id: str
    turn_id: str
    role: Literal["user", "assistant"]
    text: str
    at: datetime
    sequence: int
    """Of its first event."""
    status: TurnStatus
    error: TurnError | None = None
    rating: Rating | None = None
    passages: tuple[Passage, ...] = ()
    output: Any = None


class MessagePage(Page[Message]):
    stream_cursor: str
    """The `Last-Event-ID` of a viewer who has seen all that this page reflects, and no more."""
    trailing: Contents | None = None
    """What the user has attached or called since their last message, on the page that holds the newest turn."""


class ListMessages(Query[MessagePage]):
    service = "turns"
    name = "list_messages"

    conversation_id: str
    cursor: tuple[int, int] | None = None
    limit: int = 100
    backwards: bool = False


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
