"""Checks a call against the policy rules, before it runs and after."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase

from treadle_contracts.conversations.events import PolicyBreached, ToolCallRequested
from treadle_contracts.policies import PolicyRule
from treadle_contracts.tools import Ok
from treadle_turns.conversation.knowledge.routing import gates
from treadle_turns.conversation.state import Conversation, OpenCall


def breaches(conversation: Conversation, call: OpenCall, result: Ok | None = None) -> Iterator[PolicyBreached]:
    """With no result, of the rules that can be checked before the call."""
    request, turn = call.request, conversation.turn
    learned = gates(turn.rules) if turn and request.turn_id and not request.validates else ()
    for rule in (*conversation.config_of(call).policies, *learned):
        if triggers(rule, request) and (found := _after(rule, result) if result else _before(rule, conversation, call)):
            message = f"Policy {rule.name}: {found}" + (f" {rule.message}" if rule.message else "")
            user = request.principal.user
            yield PolicyBreached(
                turn_id=request.turn_id, call_id=request.call_id, user=user, rule=rule, message=message
            )


def triggers(rule: PolicyRule, request: ToolCallRequested) -> bool:
    wanted = (rule.when_arguments_contain or "").casefold()
    return fnmatchcase(request.name, rule.trigger) and wanted in _text(request.arguments).casefold()


def _text(value: object) -> str:
    if isinstance(value, dict | list):
        return "\n".join(map(_text, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else json.dumps(value)


def _before(rule: PolicyRule, conversation: Conversation, call: OpenCall) -> str | None:
    if rule.check == "tool_called_before" and not any(fnmatchcase(n, rule.tool or "") for n in conversation.succeeded):
        return f"{rule.tool} must be called before {call.request.name}."
    if rule.check == "call_limit" and conversation.turn and call.request.turn_id:
        others = (other.request for other in conversation.calls.values() if other is not call)
        under_way = sum(triggers(rule, request) for request in others if request.turn_id)
        if conversation.turn.triggered.get(rule.name, 0) + under_way >= rule.limit:
            return f"{rule.trigger} may be called {rule.limit:g} times in a turn."
    return None


def _after(rule: PolicyRule, result: Ok) -> str | None:
    rows, read = result.findings.total_rows or len(result.rows), result.findings.tables
    if rule.check == "rows_returned" and rows < rule.limit:
        return f"the result has {rows} rows, and should have at least {rule.limit:g}."
    if rule.check == "row_count_compared" and read and rows > rule.limit * max(read.values()):
        return f"the result has {rows} rows, and the largest table that it read has {max(read.values())}."
    return None
