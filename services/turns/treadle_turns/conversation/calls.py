"""Opening and closing tool calls, whoever makes them."""

import json

from treadle_contracts.conversations import ToolCallFinished, ToolCallRequested
from treadle_contracts.effects import Failed
from treadle_contracts.models import RequestedCall
from treadle_contracts.rendering import render_result
from treadle_contracts.tools import Err, Hint, ToolAnswered, ToolResult, closest
from treadle_contracts.values import Json, nests_too_deeply, storable
from treadle_turns.conversation.decision import Decision

_CUT = Hint(hint_kind="schema", message="The reply hit its length limit, so this call was not run. Make it shorter.")
_UNPARSED = Hint(hint_kind="schema", message="The arguments were not one JSON object, so this call was not run.")


def open_call(decision: Decision, call: ToolCallRequested, hint: Hint | None = None) -> None:
    """A call that cannot be made is answered with a hint at once."""
    sequence = decision.next_sequence
    decision.record(call)
    if not decision.conversation.calls[sequence].spec:
        config = decision.turn.config if call.turn_id else decision.conversation.config
        known = closest(call.name, (tool.name for tool in config.tools) if config else ())
        hint = Hint(hint_kind="schema", message=f"There is no tool named {call.name}.", alternatives=known)
    if hint:
        close_call(decision, sequence, hint)


def open_models_call(decision: Decision, call: RequestedCall, *, cut: bool) -> None:
    arguments, turn = _parse(call.arguments), decision.turn
    request = ToolCallRequested(
        turn_id=turn.id,
        call_id=f"call_{decision.next_sequence}",
        name=call.name,
        arguments=arguments or {},
        principal=turn.principal,
    )
    open_call(decision, request, _CUT if cut else _UNPARSED if arguments is None else None)


def close_call(decision: Decision, sequence: int, result: ToolResult) -> None:
    call = decision.conversation.calls[sequence].request
    decision.record(
        ToolCallFinished(
            turn_id=call.turn_id, call_id=call.call_id, name=call.name, result=result, rendered=render_result(result)
        )
    )


def abandon_calls(decision: Decision) -> None:
    """Providers reject a history with an unanswered call, so each one of the turn is closed."""
    for sequence, call in decision.conversation.calls.items():
        if call.request.turn_id:
            caveat = "" if call.spec and call.spec.idempotent else " It may have happened, or may still happen."
            close_call(decision, sequence, Err(err_kind="cancelled", message=f"The call was cancelled.{caveat}"))


def result_of(outcome: ToolAnswered | Failed) -> ToolResult:
    if isinstance(outcome, ToolAnswered):
        return outcome.result
    return Err(
        err_kind="outcome_unknown" if outcome.cause == "outcome_unknown" else "internal", message=outcome.message
    )


def _parse(arguments: str) -> Json | None:
    try:
        parsed = json.loads(arguments.strip() or "{}")
    except (ValueError, RecursionError):
        return None
    return storable(parsed) if isinstance(parsed, dict) and not nests_too_deeply(parsed) else None
