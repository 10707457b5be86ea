"""What a tool asks a chat model. The caller's thread makes the calls, so they are recorded, budgeted and cancelled."""

from typing import Any, Literal

from pydantic import Field

from treadle_contracts.models import ModelRole
from treadle_contracts.values import Json, Tagged, Value, digest

MAX_QUESTIONS = 1000
"""For one tool call."""


class Question(Value):
    prompt: str = Field(min_length=1)
    system: str = ""
    output_schema: Json | None = None
    """A reply that does not fit it is sent back to the model, a few times at most."""
    role: ModelRole = "chat"

    @property
    def id(self) -> str:
        return digest(self.model_dump_json())


class Answer(Value):
    text: str = ""
    output: Any = None
    """The reply as JSON, if the question had a schema."""
    error: str | None = None
    """Why there is no reply."""
    error_code: str | None = None
    """That of the turn which asked, such as `budget_exceeded` or `invalid_answer`."""
    model: str | None = None
    """The one that was asked last."""
    cost_usd: float | None = None
    """Of every try at it. None if a model has no known price."""


class ToolAsked(Tagged):
    """In place of a result. The tool is run again once all of these have answers."""

    type: Literal["tool_asked"] = "tool_asked"
    questions: tuple[Question, ...] = Field(min_length=1)
