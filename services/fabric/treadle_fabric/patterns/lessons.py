"""What one conversation's calls teach."""

import json
from collections.abc import Container, Iterator, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from treadle_contracts.patterns import Pattern
from treadle_contracts.values import Json, digest

REACH = 3
"""A call mends a failure only if it is among this many after it, in the same turn."""
QUOTED_CHARACTERS = 300
SOURCE_TOOL = "call_source"

Endpoint = tuple[str, str]


class Call(NamedTuple):
    call_id: str
    turn_id: str | None
    user: str
    at: datetime
    tool: str
    arguments: Json
    outcome: str | None = "ok"
    detail: str | None = None
    message: str | None = None
    join_keys: Sequence[str] = ()


def lessons(calls: Sequence[Call], real: Container[Endpoint]) -> list[Pattern]:
    """`calls` are in their order. `real` endpoints have answered someone, so their names are no user's own words."""
    found = (*_mends(calls), *_joins(calls), *_endpoints(calls, real))
    return list({pattern.id: pattern for pattern in found}.values())


def _mends(calls: Sequence[Call]) -> Iterator[Pattern]:
    for following, failed in enumerate(calls, 1):
        if failed.detail == "not_run":
            continue  # A gate's refusal says nothing of the arguments, and must not outlive its rule as a pattern.
        if failed.outcome != "hint" and failed.detail not in ("limit", "timeout"):
            continue  # No change of arguments would have helped.
        tries = (call for call in calls[following : following + REACH] if call.turn_id == failed.turn_id)
        mended = next((call for call in tries if call.tool == failed.tool and call.outcome == "ok"), None)
        if mended and mended.arguments != failed.arguments:
            before, after = _changed(failed.arguments, mended.arguments), _changed(mended.arguments, failed.arguments)
            text = f"{failed.tool} worked with {after}, after it had failed with {before}: {_cut(failed.message or '')}"
            yield _pattern("mend", mended, text, about=(failed.tool, before))


def _joins(calls: Sequence[Call]) -> Iterator[Pattern]:
    for call in calls:
        for condition in call.join_keys:
            about = sorted(condition.split(" = "))
            yield _pattern("join", call, f"A join on {_cut(condition)} matched rows.", about=about)


def _endpoints(calls: Sequence[Call], real: Container[Endpoint]) -> Iterator[Pattern]:
    """Parameters and messages are left out, so these hold nothing private."""
    for call in calls:
        if call.tool == SOURCE_TOOL and (call.outcome == "ok" or call.detail in ("unavailable", "timeout")):
            source, name = endpoint = str(call.arguments.get("source")), str(call.arguments.get("endpoint"))
            how = "answered" if call.outcome == "ok" else f"failed ({call.detail})"
            text = f"The endpoint {_cut(name)} of the data source {_cut(source)} {how} on {call.at:%Y-%m-%d}."
            yield _pattern("endpoint", call, text, about=endpoint, private=endpoint not in real)


def _pattern(
    kind: Literal["mend", "join", "endpoint"], call: Call, text: str, *, about: Sequence[str], private: bool = True
) -> Pattern:
    audience = call.user if private else None
    id = f"pattern_{digest(kind, audience or '', *about)}"
    return Pattern(id=id, kind=kind, audience=audience, text=text, call_id=call.call_id, at=call.at)


def _changed(arguments: Json, other: Json) -> str:
    differing = {name: value for name, value in arguments.items() if name not in other or other[name] != value}
    return _cut(json.dumps(differing, ensure_ascii=False, sort_keys=True))


def _cut(text: str) -> str:
    return text if len(text) <= QUOTED_CHARACTERS else f"{text[:QUOTED_CHARACTERS]}…"
