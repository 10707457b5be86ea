"""Repairs a history into one that strict providers accept. One bad message must not wedge a conversation."""

import re
from collections.abc import Iterator, Sequence

from pydantic_core import from_json

from treadle_contracts.models import ChatMessage, RequestedCall, ToolMessage, UserMessage

_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")


def repaired(messages: Sequence[ChatMessage], used: set[str] | None = None) -> Iterator[ChatMessage]:
    """No message is empty, and every call is well formed, has an id of its own and is followed by one result.

    Results come in the order of their calls. A message is repaired from itself and those before it,
    so a longer history starts with the same prompt, and providers' caches stay warm.
    `used` has the ids of any calls before these messages, and gains theirs.
    """
    used = set() if used is None else used
    for position, message in enumerate(messages):
        if message.role == "user":
            yield message if message.text.strip() else UserMessage(text="(empty message)", images=message.images)
        elif message.role == "assistant" and message.calls:
            calls = tuple(_well_formed(call, used) for call in message.calls)
            yield message if calls == message.calls else message.model_copy(update={"calls": calls})
            results = _results_after(messages, position)
            for written, call in zip(message.calls, calls, strict=True):
                yield _result(call, results.get(written.id, []))
        elif message.role == "assistant" and message.text.strip():
            yield message


def _results_after(messages: Sequence[ChatMessage], position: int) -> dict[str, list[ToolMessage]]:
    results: dict[str, list[ToolMessage]] = {}
    while (position := position + 1) < len(messages) and (result := messages[position]).role == "tool":
        results.setdefault(result.call_id, []).append(result)
    return results


def _result(call: RequestedCall, candidates: list[ToolMessage]) -> ToolMessage:
    if not candidates:
        return ToolMessage(call_id=call.id, text="(this call has no result)")
    result = candidates.pop(0)
    if result.call_id == call.id and result.text.strip():
        return result
    return ToolMessage(call_id=call.id, text=result.text if result.text.strip() else "(empty result)")


def _well_formed(call: RequestedCall, used: set[str]) -> RequestedCall:
    identity, number = call.id, len(used)
    while not identity or identity in used:
        identity, number = f"call_{number}", number + 1
    used.add(identity)
    name = _NOT_IN_NAMES.sub("_", call.name[:64]) or "unnamed"
    arguments = call.arguments if _is_object(call.arguments) else "{}"
    if (identity, name, arguments) == (call.id, call.name, call.arguments):
        return call
    return call.model_copy(update={"id": identity, "name": name, "arguments": arguments})


def _is_object(arguments: str) -> bool:
    try:
        return isinstance(from_json(arguments, allow_inf_nan=False, cache_strings=False), dict)
    except (TypeError, ValueError):
        return False
