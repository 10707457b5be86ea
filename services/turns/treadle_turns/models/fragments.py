"""Joins the fragments of streamed tool calls.

OpenAI numbers each call with `index` and sends its id and name once. Others leave out the index or the id, give every
call the same one, repeat the name on each fragment, spell it out in pieces, or send arguments as an object.
"""

import json
from dataclasses import dataclass, field

from treadle_contracts.models import RequestedCall
from treadle_contracts.values import Json, storable
from treadle_turns.models.text import whole

_STANDARD = frozenset({"index", "id", "type", "function"})


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    provider_fields: Json = field(default_factory=dict)
    twin: "_Call | None" = None
    """The finished call whose id, index and name this one came under."""

    @property
    def arguments(self) -> str:
        return "".join(self.pieces)

    def finished(self) -> bool:
        if not self.pieces or not self.pieces[-1].rstrip().endswith("}"):
            return False
        try:
            json.loads(self.arguments)
        except ValueError:
            return False
        return True

    def is_resent(self) -> bool:
        return self.twin is not None and self.arguments in {"", self.twin.arguments}


class CallFragments:
    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._by_index: dict[str, _Call] = {}
        self._by_id: dict[tuple[str | None, str], _Call] = {}

    def __len__(self) -> int:
        return len(self._calls)

    def add(self, fragment: Json) -> int:
        """Returns the number of characters that the fragment adds."""
        function = fragment.get("function") or {}
        index = None if fragment.get("index") is None else str(fragment["index"])
        identity = "" if fragment.get("id") is None else str(fragment["id"])
        name = str(function.get("name") or "")
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(storable(arguments), ensure_ascii=False)
        opaque = {key: value for key, value in fragment.items() if key not in _STANDARD and value is not None}
        if not (identity or name or arguments or opaque):
            return 0

        call = self._continued(index, identity)
        if call is None or (name and _starts_another(call, index, identity, name)):
            twin = call if call and (call.name, call.id) == (name, identity or call.id) else None
            call = _Call(twin=twin)
            self._calls.append(call)
        if index is not None:
            self._by_index[index] = call
        if identity and not call.id:
            call.id = identity
            self._by_id[index, identity] = self._by_id[None, identity] = call
        if name != call.name:
            call.name += name
        if call.pieces == ["{}"] and arguments.startswith("{"):
            call.pieces.clear()  # It was a placeholder.
        if arguments:
            call.pieces.append(arguments)
        call.provider_fields |= opaque
        return len(identity) + len(name) + len(arguments) + (len(str(opaque)) if opaque else 0)

    def calls(self) -> tuple[RequestedCall, ...]:
        return tuple(
            RequestedCall(
                id=whole(call.id),
                name=whole(call.name),
                arguments=whole(call.arguments).strip() or "{}",
                provider_fields=storable(call.provider_fields),
            )
            for call in self._calls
            if not call.is_resent()
        )

    def _continued(self, index: str | None, identity: str) -> _Call | None:
        if known := self._by_id.get((index, identity)):
            return known
        if index is not None:
            return self._by_index.get(index)
        return self._calls[-1] if self._calls else None


def _starts_another(call: _Call, index: str | None, identity: str, name: str) -> bool:
    """Whether a fragment that has a name opens a new call, though its index or id points at `call`."""
    if not call.name:
        return False
    if identity and call.id and identity != call.id:
        return True
    if name != call.name and (index is None or call.pieces):
        return True
    return call.finished()
