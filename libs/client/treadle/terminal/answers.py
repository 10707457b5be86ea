"""What a turn came to, gathered from its frames."""

from dataclasses import dataclass, field

from treadle_contracts.frames import Frame
from treadle_contracts.values import Json


@dataclass
class Answer:
    conversation_id: str
    turn_id: str
    end_reason: str | None = None
    text: str = ""
    """The model's last reply."""
    tool_calls: list[Json] = field(default_factory=list)
    error: Json | None = None

    def take(self, frame: Frame) -> None:
        data = {name: value for name, value in frame.data.items() if name != "turn_id"}
        match frame.type:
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
                self.end_reason = data["end_reason"]

    @property
    def shortfall(self) -> str | None:
        """Why the turn did not complete, if it did not."""
        if self.error:
            return f"The turn failed ({self.error['code']}): {self.error['message']}"
        return None if self.end_reason == "completed" else f"The turn was {self.end_reason}."
