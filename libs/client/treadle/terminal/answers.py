"""What a turn came to, gathered from its frames."""

from dataclasses import dataclass, field
from typing import Any

from treadle.sdk import Frame
from treadle.tally import Tally
from treadle_contracts.values import Json


@dataclass
class Answer:
    conversation_id: str
    turn_id: str | None
    end_reason: str | None = None
    """None if the turn was left waiting for an approval."""
    text: str = ""
    """The model's last reply."""
    output: Any = None
    """The answer as JSON, if the agent has an output schema."""
    tool_calls: list[Json] = field(default_factory=list)
    error: Json | None = None
    usage: Tally = field(default_factory=Tally)
    """With that of its delegates, whose other frames are no part of the answer."""

    def take(self, frame: Frame) -> None:
        data = {name: value for name, value in frame.data.items() if name != "turn_id"}
        match frame.type:
            case "cost":
                self.usage = self.usage.plus(data)
            case _ if frame.delegate:
                pass
            case "text_complete":
                self.text = data["text"]
            case "tool_call":
                self.tool_calls.append(data)
            case "tool_result":
                self.tool_calls = [
                    call | data if call["call_id"] == data["call_id"] else call for call in self.tool_calls
                ]
            case "error":
                self.error = data
            case "done":
                self.end_reason, self.output = data["end_reason"], data.get("output")

    @property
    def shortfall(self) -> str | None:
        """Why the turn did not complete, if it did not."""
        if self.error:
            return f"The turn failed ({self.error['code']}): {self.error['message']}"
        return None if self.end_reason == "completed" else f"The turn was {self.end_reason}."
