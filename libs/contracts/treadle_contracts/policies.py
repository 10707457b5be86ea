"""Operating rules, as data, that are checked around every tool call."""

from typing import Literal, Self

from pydantic import Field, model_validator

from treadle_contracts.values import Strict


class PolicyRule(Strict):
    name: str
    trigger: str
    """A pattern of tool names."""
    when_arguments_contain: str | None = None
    """Narrows the trigger to calls with this text in an argument, in any case."""
    check: Literal["tool_called_before", "call_limit", "rows_returned", "row_count_compared"]
    tool: str | None = None
    """For `tool_called_before`: a pattern that an earlier call that succeeded must match."""
    limit: float = Field(1, ge=0)
    """The most calls in a turn, the fewest rows, or the most rows for each row of the largest table read."""
    failure_mode: str
    severity: Literal["warning", "violation"] = "warning"
    message: str | None = None

    @model_validator(mode="after")
    def _names_its_tool(self) -> Self:
        if self.check == "tool_called_before" and not self.tool:
            raise ValueError("the check tool_called_before needs `tool`")
        return self
