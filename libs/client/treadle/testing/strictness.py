"""The histories that real providers refuse."""

import json
import re
from collections.abc import Iterator

from treadle_contracts.values import Json


def objection(body: Json) -> str | None:
    """The first reason to answer 400 to this request, if there is one."""
    if body.get("stream") is not True:
        return "the scripted model only streams: send `stream: true`"
    if body.get("tools") == []:
        return "`tools` is empty: leave it out"
    if not body.get("messages"):
        return "there are no messages"
    try:
        return next(_objections(body["messages"]), None)
    except (AttributeError, KeyError, TypeError) as error:
        return f"a message is malformed: {error!r}"


def _objections(messages: list[Json]) -> Iterator[str]:
    seen: set[str] = set()
    unanswered: list[str] = []
    for position, message in enumerate(messages):
        where = f"messages[{position}]"
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                yield f"{where} is a result with no call: {message['tool_call_id']!r}"
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        content, calls = message.get("content") or "", message.get("tool_calls") or []
        if not calls and isinstance(content, str) and not content.strip():
            yield f"{where} is empty"
        for call in calls:
            if not call["id"] or call["id"] in seen:
                yield f"{where} has a call whose id is empty or used before: {call['id']!r}"
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call["function"]["name"]):
                yield f"{where} has a call with an invalid name: {call['function']['name']!r}"
            if not _parses(call["function"]["arguments"]):
                yield f"{where} has a call whose arguments do not parse as a JSON object: {call['id']!r}"
            seen.add(call["id"])
            unanswered.append(call["id"])
    if unanswered:
        yield f"there is a call with no result: {unanswered[0]!r}"


def _parses(arguments: str) -> bool:
    try:
        return isinstance(json.loads(arguments), dict)
    except ValueError:
        return False
