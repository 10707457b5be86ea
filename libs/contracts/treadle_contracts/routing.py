"""Routing rules are learned, where policy rules are laid down. Each type changes a turn in one way."""

from typing import Annotated, Any, Literal

from pydantic import Field

from treadle_contracts.values import Tagged, Value

GATE_FAILURE_MODE = "failed_check"
"""Of the policy breach that a gate records when it turns a call down."""


class ToolSelection(Tagged):
    """The tool is shown to the model, which is told to prefer it."""

    type: Literal["tool_selection"] = "tool_selection"
    tool: str
    instead_of: str | None = None


class ValidationGate(Tagged):
    """`tool` is turned down until `after` has succeeded in the conversation."""

    type: Literal["validation_gate"] = "validation_gate"
    tool: str
    after: str


class DefaultParameter(Tagged):
    """A model's call that leaves the argument out is given this value."""

    type: Literal["default_parameter"] = "default_parameter"
    tool: str
    argument: str
    value: Any


class WorkflowTemplate(Tagged):
    """The model is offered these tools, in order, as a way that has worked."""

    type: Literal["workflow_template"] = "workflow_template"
    steps: tuple[str, ...]


class OutputFormat(Tagged):
    """The model is told how to present its answer."""

    type: Literal["output_format"] = "output_format"
    instruction: str


Action = Annotated[
    ToolSelection | ValidationGate | DefaultParameter | WorkflowTemplate | OutputFormat, Field(discriminator="type")
]


class RuleInForce(Value):
    id: str
    action: Action
