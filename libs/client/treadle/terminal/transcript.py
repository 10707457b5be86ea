"""A turn as it happens: the replies on one screen, and the work behind them on another."""

from pydantic import TypeAdapter

from treadle.terminal.screen import Screen, as_json
from treadle_contracts.api import Dataset
from treadle_contracts.frames import Frame
from treadle_contracts.rendering import render_result
from treadle_contracts.tools import ToolResult

_RESULT_LINES = 12


class Transcript:
    """With `live`, a reply is written as it streams. Without, it is written once it is final, which suits a pipe."""

    def __init__(self, replies: Screen, activity: Screen, *, live: bool) -> None:
        self._replies, self._activity, self._live = replies, activity, live
        self._unfinished = ""
        """What has been written of the reply that is streaming."""

    def show(self, frame: Frame) -> None:
        data = frame.data
        match frame.type:
            case "text_delta" if self._live:
                if frame.verb != "append":
                    self._abandon_reply()
                self._replies.write(data["text"])
                self._unfinished += data["text"]
            case "text_complete":
                if not data["text"].startswith(self._unfinished):
                    self._abandon_reply()
                self._replies.write(data["text"].removeprefix(self._unfinished) + "\n")
                self._unfinished = ""
            case "reasoning" if data["text"] and "offset" not in data and not self._unfinished:
                self.note(data["text"], "dim italic")
            case "tool_call":
                self.note(f"→ {data['name']} {as_json(data['arguments'])}", "cyan")
            case "tool_result":
                self.note(_excerpt(render_result(TypeAdapter(ToolResult).validate_python(data["result"]))))
            case "warning":
                self.note(data["message"] + (" Trying again." if "retry_at" in data else ""), "yellow")
            case "done":
                self._abandon_reply()

    def show_dataset(self, dataset: Dataset) -> None:
        shape = f"{dataset.rows} rows, {len(dataset.columns)} columns"
        self.note("\n".join([f"{dataset.filename} is the table {dataset.name} ({shape}).", *dataset.notes]))

    def note(self, text: str, style: str = "dim") -> None:
        if self._unfinished:
            self._activity.line()
        self._activity.line(text, style)

    def _abandon_reply(self) -> None:
        # A terminal cannot take back what has scrolled away, so it is disowned instead.
        if self._unfinished:
            self.note("(That reply was cut off, and is dropped.)")
            self._unfinished = ""


def _excerpt(text: str) -> str:
    lines = text.split("\n")
    if len(lines) > _RESULT_LINES:
        lines[_RESULT_LINES:] = ["…"]
    return "\n".join(f"  {line}" for line in lines)
