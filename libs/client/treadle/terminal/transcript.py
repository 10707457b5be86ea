"""A turn as it happens: the replies on one screen, and the work behind them on another."""

from textwrap import indent

from treadle.sdk import Frame
from treadle.terminal.activity import describe
from treadle.terminal.screen import Screen, as_json
from treadle_contracts.values import Json


class Transcript:
    """With `live`, each reply is written as it streams.

    Without, which suits a pipe, only the answer is written, once the turn has completed. Until then any reply may yet
    be checked and rewritten. Those that turn out not to be the answer count as activity.
    """

    def __init__(self, replies: Screen, activity: Screen, *, live: bool) -> None:
        self._replies, self._activity, self._live = replies, activity, live
        self._unfinished = ""
        """What has been written of the reply that is streaming."""
        self._last_reply = ""
        self._unshown = False
        """Whether the last reply is on neither screen."""
        self._delegates: dict[str, int] = {}
        """Numbered as they appear, since several may work at once."""
        self._tenths: dict[str, tuple[str, int]] = {}
        """What each call last showed of its progress. A line for every frame would bury the rest."""

    def show(self, frame: Frame) -> None:
        data = frame.data
        match frame.type:
            case "progress" if not self._has_moved(frame):
                pass
            case _ if frame.delegate:
                number = self._delegates.setdefault(frame.delegate, len(self._delegates) + 1)
                self._show_activity(frame, margin=f"  {number}│ ")
            case "text_delta" if self._live:
                if frame.verb != "append":
                    self._abandon_reply()
                self._replies.write(data["text"])
                self._unfinished += data["text"]
            case "text_complete" if self._live:
                if not data["text"].startswith(self._unfinished):
                    self._abandon_reply()
                self._replies.write(data["text"].removeprefix(self._unfinished) + "\n")
                self._unfinished = ""
            case "text_complete":
                self._show_passing_reply()
                self._last_reply, self._unshown = data["text"], True
            case "reasoning" if self._unfinished:
                pass  # It is stored after its reply has begun to stream, too late to go before it.
            case "error":
                pass  # It ends the turn, and whoever asked says so, with an exit status.
            case "done":
                self._end(data)
            case _:
                self._show_activity(frame)

    def note(self, text: str, style: str = "dim") -> None:
        if self._unfinished:
            self._activity.line()
        self._activity.line(text, style)

    def _has_moved(self, progress: Frame) -> bool:
        data, shown = progress.data, self._tenths.get(progress.display_id)
        self._tenths[progress.display_id] = data["label"], 10 * data["done"] // data["total"] if data["total"] else 0
        return self._tenths[progress.display_id] != shown

    def _show_activity(self, frame: Frame, margin: str = "") -> None:
        if note := describe(frame):
            self._show_passing_reply()
            self.note(indent(note.text, margin, lambda _: True), note.style)

    def _show_passing_reply(self) -> None:
        if self._unshown:
            self.note(self._last_reply)
            self._unshown = False

    def _end(self, done: Json) -> None:
        self._abandon_reply()
        if done["end_reason"] != "completed":
            self._show_passing_reply()
        elif not self._live:
            self._replies.write((as_json(done["output"]) if "output" in done else self._last_reply) + "\n")
        self._last_reply, self._unshown = "", False

    def _abandon_reply(self) -> None:
        # A terminal cannot take back what has scrolled away, so it is disowned instead.
        if self._unfinished:
            self.note("(That reply was cut off, and is dropped.)")
            self._unfinished = ""
