"""The agent loop: ask the model, run the calls that it makes, and ask again until it answers in words."""

import re
from datetime import timedelta

from treadle_contracts import conversations as events
from treadle_contracts.conversations import EndReason, TurnError
from treadle_contracts.models import AssistantMessage, CallModel, ModelAnswered, ModelErred, Usage, prompt_sha256
from treadle_contracts.rendering import render_tables
from treadle_turns.conversation.calls import abandon_calls, open_models_call
from treadle_turns.conversation.decision import Decision
from treadle_turns.conversation.prompt import model_request
from treadle_turns.models.wire import request_body

FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 600


def proceed(decision: Decision) -> None:
    """Take every step that waits for nothing."""
    while True:
        conversation = decision.conversation
        if conversation.turn:
            if conversation.turn.awaiting or conversation.turn.results:
                return
            _ask_model(decision)
        elif conversation.waiting:
            context = render_tables(conversation.tables)
            changed = None if context == conversation.context else context
            decision.record(events.TurnStarted(turn_id=conversation.waiting[0].id, context=changed))
        else:
            return


def take_answer(decision: Decision, answered: ModelAnswered) -> None:
    turn, message = decision.turn, _with_usable_ids(decision, answered.message)
    decision.record(
        events.ModelResponded(
            turn_id=turn.id,
            step=turn.step + 1,
            message=message,
            finish_reason=answered.finish_reason,
            restarted=answered.restarted,
        )
    )
    for call in message.calls:
        open_models_call(decision, call, cut=answered.finish_reason == "length")
    if not message.calls:
        end_turn(decision, "completed")


def take_error(decision: Decision, erred: ModelErred) -> None:
    turn, asked = decision.turn, erred.retry_after_seconds or 0
    retry_at = None
    if erred.retryable and turn.attempt <= turn.config.model_retries and asked <= MAX_RETRY_AFTER_SECONDS:
        backoff = min(FIRST_BACKOFF_SECONDS * 2 ** min(turn.attempt - 1, 16), MAX_BACKOFF_SECONDS)
        jitter = 1 + decision.at.microsecond % 1000 / 4000  # Spreads turns that failed together.
        retry_at = decision.at + timedelta(seconds=max(asked, backoff * jitter))
    decision.record(
        events.ModelCallFailed(
            turn_id=turn.id, step=turn.step + 1, code=erred.code, message=erred.message, retry_at=retry_at
        )
    )
    if not retry_at:
        end_turn(decision, "error", TurnError(kind="llm_failure", code=erred.code, message=erred.message))


def bill(decision: Decision, request: int, usage: Usage | None) -> None:
    if usage and (asked := decision.conversation.unbilled.get(request)):
        decision.record(events.UsageRecorded(turn_id=asked.turn_id, request=request, model=asked.model, usage=usage))


def end_turn(decision: Decision, reason: EndReason, error: TurnError | None = None) -> None:
    abandon_calls(decision)
    turn = decision.turn
    dropped = turn.step + 1 if CallModel() in turn.awaiting.values() else None
    decision.record(events.TurnEnded(turn_id=turn.id, end_reason=reason, error=error, dropped_step=dropped))


def _ask_model(decision: Decision) -> None:
    turn, config = decision.turn, decision.turn.config
    if not config.model:
        message = "No model is configured. Set TREADLE_MODEL where the turn engine runs."
        end_turn(decision, "error", TurnError(kind="llm_failure", code="no_model", message=message))
    elif turn.step >= config.max_steps:
        message = (
            f"The model had not answered after {config.max_steps} steps. Ask for less at once, or raise max_steps."
        )
        end_turn(decision, "error", TurnError(kind="budget_exceeded", code="step_limit", message=message))
    else:
        decision.record(
            events.ModelRequested(
                turn_id=turn.id,
                step=turn.step + 1,
                attempt=turn.attempt + 1,
                model=config.model.name,
                prompt_sha256=prompt_sha256(request_body(model_request(decision.conversation))),
            )
        )


def _with_usable_ids(decision: Decision, message: AssistantMessage) -> AssistantMessage:
    """A provider's id is kept, since it may carry meaning, unless it is missing, odd or in the history already."""
    if not message.calls:
        return message
    earlier = (said for said in decision.conversation.history if isinstance(said, AssistantMessage))
    used, calls = {call.id for said in earlier for call in said.calls}, []
    for index, call in enumerate(message.calls):
        if call.id in used or not re.fullmatch(r"[!-~]+", call.id):
            call = call.model_copy(update={"id": f"treadle_{decision.next_sequence}_{index}"})
        used.add(call.id)
        calls.append(call)
    return message.model_copy(update={"calls": tuple(calls)})
