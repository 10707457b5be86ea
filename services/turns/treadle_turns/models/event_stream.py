"""Server-sent events to chunks, whatever the points at which the network splits them."""

import json

from treadle_contracts.values import Json
from treadle_turns.models.failures import ModelFailure

MAX_EVENT_BYTES = 4 * 2**20

_DECODER = json.JSONDecoder(strict=False)


def parse_chunk(data: str) -> Json:
    """What does not parse becomes an error frame, so that the chunks before it are still counted."""
    try:
        chunk = _DECODER.decode(data)
    except (RecursionError, ValueError):
        chunk = None
    return chunk if isinstance(chunk, dict) else {"error": f"it sent something that is not a JSON object: {data}"}


class EventStream:
    def __init__(self) -> None:
        self.done = False
        self._partial_line = b""
        self._data = ""

    def add(self, received: bytes) -> list[Json]:
        lines, newline, self._partial_line = (self._partial_line + received).rpartition(b"\n")
        if len(self._partial_line) + len(self._data) > MAX_EVENT_BYTES:
            raise ModelFailure("server_error", f"it sent an event of more than {MAX_EVENT_BYTES} bytes")
        if not newline:
            return []
        chunks, data = [], self._data
        # Not `splitlines`, which also splits at characters that JSON strings may hold, such as U+2028.
        for line in lines.decode("utf-8-sig", "replace").split("\n"):
            if line.startswith("data:"):
                data += line[5:].strip()
                if data == "[DONE]":
                    self.done = True
                    break
            elif data and line in {"", "\r"}:
                chunks.append(parse_chunk(data))
                data = ""
        self._data = data
        return chunks

    def finish(self) -> list[Json]:
        """A last event that lacks its blank line counts if it is whole."""
        return [chunk for chunk in self.add(b"\n\n") if "choices" in chunk]
