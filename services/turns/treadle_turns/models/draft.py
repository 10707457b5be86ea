"""Keeps the messages of a conversation's last request as they were written, since its next one begins with them."""

from collections.abc import Callable

from pydantic import BaseModel, PrivateAttr

from treadle_contracts.models import ChatMessage, ModelChoice, ModelRequest
from treadle_contracts.values import Json
from treadle_turns.models.history import repaired


class Draft(BaseModel):
    """Only a cache: a request comes out the same from any draft. It has no fields, so none of it is ever stored."""

    _model: ModelChoice | None = None
    _messages: tuple[ChatMessage, ...] = ()
    _written: list[Json] = PrivateAttr(default_factory=list)
    _call_ids: set[str] = PrivateAttr(default_factory=set)

    def messages(self, request: ModelRequest, write: Callable[[ChatMessage, ModelChoice], Json]) -> list[Json]:
        """The request's messages, repaired and written. They are shared with later requests, so must not be changed."""
        model, known = request.model.model_copy(update={"url": None}), len(self._messages)
        added = request.messages[known:]
        # A result at the start of what is new would change how the call before it was repaired.
        if model != self._model or request.messages[:known] != self._messages or (added and added[0].role == "tool"):
            added, self._written, self._call_ids = request.messages, [], set()
        self._model = None  # Until it is whole again.
        self._written += (write(message, model) for message in repaired(added, self._call_ids))
        self._model, self._messages = model, request.messages
        return self._written
