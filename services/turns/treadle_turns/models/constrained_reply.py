"""Reads the JSON that `constrained` asks for, letting an answer's words through as they arrive."""

import json
import re

from treadle_contracts.models import RequestedCall
from treadle_contracts.values import storable
from treadle_turns.models.text import whole

_OPENING_CHARACTERS = 200
_ANSWER = re.compile(r'\s*\{\s*"answer"\s*:\s*"')
_CALL = re.compile(r'\s*\{\s*"tool"\s*:\s*"(?P<name>[^"]*)"\s*(,\s*"arguments"\s*:)?(?P<arguments>.*)', re.DOTALL)
_WHOLE_CHARACTERS = re.compile(r'(?:[^"\\]+|\\[^u]|\\u[^"]{4})*+')
_ESCAPE = re.compile(r'\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})')


class ConstrainedReply:
    """A server that ignores the schema may send anything, which is then taken as plain text."""

    def __init__(self) -> None:
        self._held = ""
        self._form: str | None = None

    def add(self, piece: str) -> str:
        """Returns the part of the answer that `piece` completes."""
        self._held += piece
        if self._form is None:
            if opening := _ANSWER.match(self._held, 0, _OPENING_CHARACTERS):
                self._form, self._held = "answer", self._held[opening.end() :]
            elif self._held.lstrip()[:1] not in "{":
                self._form = "plain"
        if self._form == "plain":
            text, self._held = self._held, ""
            return text
        if self._form == "answer" and (ready := _WHOLE_CHARACTERS.match(self._held)):
            self._held = self._held[ready.end() :]
            return _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), ready[0])
        return ""

    def finish(self) -> RequestedCall | str:
        """The call, or else whatever text was still held back."""
        if self._form is not None:
            return ""
        try:
            reply = storable(json.loads(whole(self._held), strict=False))
        except (RecursionError, ValueError):
            reply = None
        match reply:
            case {"tool": str(name)}:
                arguments = json.dumps(reply.get("arguments", {}), ensure_ascii=False)
                return RequestedCall(id="", name=name, arguments=arguments)
            case {"answer": str(answer)}:
                return answer
        if broken := _CALL.match(whole(self._held)):
            return RequestedCall(id="", name=broken["name"], arguments=broken["arguments"].strip())
        return self._held
