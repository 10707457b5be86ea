"""What a conversation knows, how each event changes that, and what it is waiting for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from treadle_contracts import conversations as events
from treadle_contracts.conversations import ConversationEvent, TurnConfig
from treadle_contracts.datasets import Table
from treadle_contracts.effects import Timer, Work
from treadle_contracts.identity import Principal
from treadle_contracts.models import AssistantMessage, CallModel, ChatMessage, ToolMessage, UserMessage
from treadle_contracts.threads import Recorded
from treadle_contracts.tools import RunTool, ToolSpec

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Turn:
    id: str
    text: str
    principal: Principal
    config: TurnConfig
    step: int = 0
    """How many times the model has answered."""
    attempt: int = 0
    """How many times the next answer has been asked for."""
    awaiting: Mapping[int, CallModel | Timer] = field(default_factory=dict)
    """The model's call, or the pause before the next try at it."""
    results: Mapping[str, str | None] = field(default_factory=dict)
    """Of this step's tool calls, in the order that the model made them. None until one has finished."""


@dataclass(frozen=True)
class OpenCall:
    request: events.ToolCallRequested
    spec: ToolSpec | None
    """None for a tool that does not exist. Such a call is closed in the commit that opens it."""


@dataclass(frozen=True, kw_only=True)
class Conversation:
    sequence: int = 0
    owner: str | None = None
    config: TurnConfig | None = None
    tables: tuple[Table, ...] = ()
    context: str = ""
    history: tuple[ChatMessage, ...] = ()
    turn_ids: tuple[str, ...] = ()
    turn: Turn | None = None
    waiting: tuple[Turn, ...] = ()
    calls: Mapping[int, OpenCall] = field(default_factory=dict)
    unbilled: Mapping[int, events.ModelRequested] = field(default_factory=dict)
    """Model requests whose usage has not come in. A cancelled one reports it late."""


def evolve(conversation: Conversation, recorded: Recorded[ConversationEvent]) -> Conversation:
    conversation = replace(conversation, sequence=recorded.sequence)
    match event := recorded.data:
        case events.ConversationStarted():
            return replace(conversation, owner=event.owner)
        case events.ConfigChanged():
            return replace(conversation, config=event.config)
        case events.DatasetAttached() if event.table not in conversation.tables:
            return replace(conversation, tables=(*conversation.tables, event.table))
        case events.MessageAccepted():
            assert conversation.config
            turn = Turn(id=event.turn_id, text=event.text, principal=event.principal, config=conversation.config)
            turn_ids = (*conversation.turn_ids, turn.id)
            return replace(conversation, waiting=(*conversation.waiting, turn), turn_ids=turn_ids)
        case events.TurnStarted():
            turn, *waiting = conversation.waiting
            history = (*conversation.history, UserMessage(text=turn.text))
            context = conversation.context if event.context is None else event.context
            return replace(conversation, turn=turn, waiting=tuple(waiting), history=history, context=context)
        case events.ModelRequested() | events.ModelResponded() | events.ModelCallFailed() | events.RetryFellDue():
            return _evolve_model_call(conversation, event)
        case events.UsageRecorded():
            return replace(conversation, unbilled=_without(conversation.unbilled, event.request))
        case events.ToolCallRequested():
            return _open_call(conversation, event)
        case events.ToolCallFinished():
            return _close_call(conversation, event)
        case events.TurnEnded() if conversation.turn and conversation.turn.id == event.turn_id:
            return replace(conversation, turn=None)
        case events.TurnEnded():
            return replace(conversation, waiting=tuple(t for t in conversation.waiting if t.id != event.turn_id))
    return conversation


def pending(conversation: Conversation) -> dict[int, Work]:
    work: dict[int, Work] = dict(conversation.turn.awaiting) if conversation.turn else {}
    for sequence, call in conversation.calls.items():
        assert call.spec
        work[sequence] = RunTool(
            name=call.spec.name,
            arguments=call.request.arguments,
            principal=call.request.principal,
            tables=conversation.tables,
            owner=call.spec.service,
            repeatable=call.spec.idempotent,
        )
    return work


def _evolve_model_call(
    conversation: Conversation,
    event: events.ModelRequested | events.ModelResponded | events.ModelCallFailed | events.RetryFellDue,
) -> Conversation:
    turn, sequence = conversation.turn, conversation.sequence
    assert turn
    unbilled = _without(conversation.unbilled, *turn.awaiting)
    match event:
        case events.ModelRequested():
            turn = replace(turn, attempt=event.attempt, awaiting={sequence: CallModel()})
            return replace(conversation, turn=turn, unbilled={**unbilled, sequence: event})
        case events.ModelResponded():
            turn = replace(turn, step=event.step, attempt=0, awaiting={})
            return replace(conversation, turn=turn, unbilled=unbilled, history=(*conversation.history, event.message))
        case events.ModelCallFailed(retry_at=retry_at) if retry_at:
            turn = replace(turn, awaiting={sequence: Timer(due_at=retry_at)})
        case _:
            turn = replace(turn, awaiting={})
    return replace(conversation, turn=turn, unbilled=unbilled)


def _open_call(conversation: Conversation, request: events.ToolCallRequested) -> Conversation:
    turn, config = conversation.turn, conversation.config
    if turn and request.turn_id:
        turn, config = replace(turn, results={**turn.results, request.call_id: None}), turn.config
    assert config
    call = OpenCall(request, config.tool(request.name))
    return replace(conversation, turn=turn, calls={**conversation.calls, conversation.sequence: call})


def _close_call(conversation: Conversation, finished: events.ToolCallFinished) -> Conversation:
    calls = {key: call for key, call in conversation.calls.items() if call.request.call_id != finished.call_id}
    turn, history = conversation.turn, conversation.history
    if turn and finished.turn_id:
        results = {**turn.results, finished.call_id: finished.rendered}
        asked = history[-1]
        assert isinstance(asked, AssistantMessage)
        texts = [text for text in results.values() if text is not None]
        if len(texts) == len(asked.calls):
            # Results join the history together and in the order asked, whatever order they finished in.
            history += tuple(ToolMessage(call_id=c.id, text=text) for c, text in zip(asked.calls, texts, strict=True))
            results = {}
        turn = replace(turn, results=results)
    return replace(conversation, calls=calls, turn=turn, history=history)


def _without(mapping: Mapping[int, T], *keys: int) -> dict[int, T]:
    return {key: value for key, value in mapping.items() if key not in keys}
