"""A call to a chat model: what is asked, what comes back, and what it cost."""

import hashlib
from typing import Annotated, Literal

from pydantic import Field
from pydantic_core import to_json

from treadle_contracts.effects import Work
from treadle_contracts.tools import ToolSpec
from treadle_contracts.values import Json, Tagged, Value


class ModelChoice(Value):
    name: str
    """`<provider>/<model>`, as LiteLLM spells it."""
    url: str | None = Field(None, exclude=True)
    """Filled in for the call, and never recorded."""
    secret: str | None = None
    """The name of the secret that holds its key. The value is looked up only when the call is made."""
    tool_calling: Literal["native", "constrained"] = "native"


class RequestedCall(Value):
    """A tool call as the model wrote it."""

    id: str
    name: str
    arguments: str
    provider_fields: Json = Field(default_factory=dict)


class UserMessage(Value):
    role: Literal["user"] = "user"
    text: str


class AssistantMessage(Value):
    role: Literal["assistant"] = "assistant"
    text: str = ""
    reasoning: str = ""
    calls: tuple[RequestedCall, ...] = ()
    provider_fields: Json = Field(default_factory=dict)
    """Opaque fields, such as signed reasoning, that the provider wants back verbatim."""


class ToolMessage(Value):
    role: Literal["tool"] = "tool"
    call_id: str
    text: str


ChatMessage = Annotated[UserMessage | AssistantMessage | ToolMessage, Field(discriminator="role")]


class ModelRequest(Value):
    model: ModelChoice
    system: str
    messages: tuple[ChatMessage, ...]
    tools: tuple[ToolSpec, ...] = ()


def prompt_sha256(body: Json) -> str:
    """Of a request's body as compact UTF-8 JSON, with its keys in the order they were written."""
    return hashlib.sha256(to_json(body)).hexdigest()


class Usage(Value):
    input_tokens: int = 0
    """Includes `cached_tokens`."""
    output_tokens: int = 0
    """Includes `reasoning_tokens`."""
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cost_usd: float | None = None
    """None when the model has no known price."""
    estimated: bool = False
    """The provider reported no usage, so the tokens were estimated from the text."""


class CallModel(Work):
    """Carries no prompt: the executor rebuilds it from the thread, so queued and stored bytes stay small."""

    type: Literal["call_model"] = "call_model"


class ModelAnswered(Tagged):
    type: Literal["model_answered"] = "model_answered"
    message: AssistantMessage
    finish_reason: Literal["stop", "tool_calls", "length", "content_filter"]
    usage: Usage
    restarted: bool = False
    """Viewers may have seen the start of an earlier reply to the same request."""


ModelErrorCode = Literal[
    "unreachable", "timeout", "rate_limited", "server_error", "cut_stream", "empty_reply",  # worth another try
    "unauthorized", "context_length", "bad_request", "cancelled",
]  # fmt: skip


class ModelErred(Tagged):
    type: Literal["model_erred"] = "model_erred"
    code: ModelErrorCode
    message: str
    retry_after_seconds: float | None = None
    usage: Usage | None = None
    """What the call used before it broke off."""

    @property
    def retryable(self) -> bool:
        return self.code not in {"unauthorized", "context_length", "bad_request", "cancelled"}
