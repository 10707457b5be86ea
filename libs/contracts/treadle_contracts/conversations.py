"""What a conversation can be told, and what it records."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.datasets import Table
from treadle_contracts.effects import Done, Failed
from treadle_contracts.identity import Principal
from treadle_contracts.models import AssistantMessage, ModelAnswered, ModelChoice, ModelErred, Usage
from treadle_contracts.queries import Query
from treadle_contracts.threads import CommandRefused, Commit
from treadle_contracts.tools import ToolAnswered, ToolResult, ToolSpec
from treadle_contracts.values import Json, Page, Tagged, Value

EndReason = Literal["completed", "cancelled", "error"]
Purpose = Literal["chat", "tool_call"]
"""A tool call made outside any conversation gets one of its own."""


class TurnConfig(Value):
    """Everything that a turn takes from settings and the tool registry. It is recorded, so replay needs neither."""

    model: ModelChoice | None
    instructions: str
    tools: tuple[ToolSpec, ...]
    max_steps: int
    model_retries: int

    def tool(self, name: str) -> ToolSpec | None:
        return next((tool for tool in self.tools if tool.name == name), None)


class TurnError(Value):
    kind: Literal["llm_failure", "tool_failure", "policy_block", "budget_exceeded", "internal"]
    code: str
    message: str


# Commands


class StartConversation(Tagged):
    type: Literal["start_conversation"] = "start_conversation"


class Configured(Tagged):
    config: TurnConfig | None = None
    """Filled in by the turn engine, and only if it differs from the conversation's last."""


class SendMessage(Configured):
    """The command's id becomes the id of its turn."""

    type: Literal["send_message"] = "send_message"
    text: str


class CallTool(Configured):
    """A person's own call. It takes the same path as a model's, but stays out of the model's history."""

    type: Literal["call_tool"] = "call_tool"
    name: str
    arguments: Json


class CancelTurn(Tagged):
    type: Literal["cancel_turn"] = "cancel_turn"
    turn_id: str | None = None


class AttachDataset(Tagged):
    type: Literal["attach_dataset"] = "attach_dataset"
    dataset_id: str
    table: Table


ConversationInput = Annotated[
    StartConversation
    | SendMessage
    | CallTool
    | CancelTurn
    | AttachDataset
    | ModelAnswered
    | ModelErred
    | ToolAnswered
    | Done
    | Failed,
    Field(discriminator="type"),
]


# Events


class ConversationStarted(Tagged):
    type: Literal["conversation_started"] = "conversation_started"
    owner: str
    purpose: Purpose = "chat"


class ConfigChanged(Tagged):
    type: Literal["config_changed"] = "config_changed"
    config: TurnConfig


class DatasetAttached(Tagged):
    type: Literal["dataset_attached"] = "dataset_attached"
    dataset_id: str
    table: Table


class MessageAccepted(Tagged):
    type: Literal["message_accepted"] = "message_accepted"
    turn_id: str
    text: str
    principal: Principal


class TurnStarted(Tagged):
    type: Literal["turn_started"] = "turn_started"
    turn_id: str
    context: str | None = None
    """What the model is told of the conversation's data, if that has changed since the last turn."""


class ModelRequested(Tagged):
    type: Literal["model_requested"] = "model_requested"
    turn_id: str
    step: int
    attempt: int
    model: str
    prompt_sha256: str
    """Of the request's body. The body itself follows from the events before this one."""


class ModelResponded(Tagged):
    type: Literal["model_responded"] = "model_responded"
    turn_id: str
    step: int
    message: AssistantMessage
    finish_reason: str
    restarted: bool = False


class ModelCallFailed(Tagged):
    type: Literal["model_call_failed"] = "model_call_failed"
    turn_id: str
    step: int
    code: str
    message: str
    retry_at: datetime | None = None


class RetryFellDue(Tagged):
    type: Literal["retry_fell_due"] = "retry_fell_due"
    turn_id: str


class UsageRecorded(Tagged):
    type: Literal["usage_recorded"] = "usage_recorded"
    turn_id: str
    request: int
    """The sequence of the `model_requested` event."""
    model: str
    usage: Usage


class ToolCallRequested(Tagged):
    type: Literal["tool_call_requested"] = "tool_call_requested"
    turn_id: str | None
    """None for a person's own call."""
    call_id: str
    name: str
    arguments: Json
    principal: Principal


class ToolCallFinished(Tagged):
    type: Literal["tool_call_finished"] = "tool_call_finished"
    turn_id: str | None
    call_id: str
    name: str
    result: ToolResult
    rendered: str
    """What the model reads. Recorded, so that a later change of wording leaves old prompts as they were sent."""


class CancelRequested(Tagged):
    type: Literal["cancel_requested"] = "cancel_requested"
    turn_id: str | None


class TurnEnded(Tagged):
    type: Literal["turn_ended"] = "turn_ended"
    turn_id: str
    end_reason: EndReason
    error: TurnError | None = None
    dropped_step: int | None = None
    """The step whose text was still streaming. Viewers drop that text."""


ConversationEvent = Annotated[
    ConversationStarted
    | ConfigChanged
    | DatasetAttached
    | MessageAccepted
    | TurnStarted
    | ModelRequested
    | ModelResponded
    | ModelCallFailed
    | RetryFellDue
    | UsageRecorded
    | ToolCallRequested
    | ToolCallFinished
    | CancelRequested
    | TurnEnded
    | CommandRefused,
    Field(discriminator="type"),
]
ConversationCommit = Commit[ConversationInput, ConversationEvent]


# Queries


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
