"""What a conversation does with each command and each outcome."""

from itertools import count

from treadle_contracts import conversations as words
from treadle_contracts.conversations import ConversationEvent, ConversationInput, TurnError
from treadle_contracts.effects import Done, Failed
from treadle_contracts.identity import Principal
from treadle_contracts.models import ModelAnswered, ModelErred
from treadle_contracts.problems import Refused, not_found
from treadle_contracts.threads import CommandRefused, Input
from treadle_contracts.tools import ToolAnswered
from treadle_turns.conversation import calls, loop
from treadle_turns.conversation.decision import Decision
from treadle_turns.conversation.state import Conversation

MAX_WAITING_MESSAGES = 100


def decide(conversation: Conversation, received: Input[ConversationInput]) -> list[ConversationEvent]:
    decision = Decision(conversation, received.at)
    if received.effect:
        _take_outcome(decision, received.effect, received.body)
    elif received.principal:
        try:
            _take_command(decision, received.id, received.principal, received.body)
        except Refused as refused:
            return [CommandRefused(command_id=received.id, problem=refused.problem)] if conversation.owner else []
    loop.proceed(decision)
    return decision.events


def _take_command(decision: Decision, command_id: str, principal: Principal, command: ConversationInput) -> None:
    conversation = decision.conversation
    if not conversation.owner:
        if not isinstance(command, words.StartConversation | words.CallTool):
            raise not_found("conversation")
        purpose: words.Purpose = "tool_call" if isinstance(command, words.CallTool) else "chat"
        decision.record(words.ConversationStarted(owner=principal.user, purpose=purpose))
    if isinstance(command, words.Configured) and command.config:
        decision.record(words.ConfigChanged(config=command.config))
    match command:
        case words.StartConversation() if conversation.owner:
            raise Refused(409, "already_started", "This conversation exists already.")
        case words.SendMessage() if len(conversation.waiting) >= MAX_WAITING_MESSAGES:
            detail = f"{MAX_WAITING_MESSAGES} messages are waiting already. Let them finish, or cancel some."
            raise Refused(429, "too_many_waiting", detail)
        case words.SendMessage():
            decision.record(words.MessageAccepted(turn_id=command_id, text=command.text, principal=principal))
        case words.CallTool(name=name, arguments=arguments):
            call = words.ToolCallRequested(
                turn_id=None, call_id=command_id, name=name, arguments=arguments, principal=principal
            )
            calls.open_call(decision, call)
        case words.CancelTurn():
            _cancel(decision, command.turn_id)
        case words.AttachDataset():
            _attach(decision, command)
        case Failed():
            raise Refused(500, command.cause, command.message)


def _cancel(decision: Decision, turn_id: str | None) -> None:
    conversation = decision.conversation
    if turn_id and turn_id not in conversation.turn_ids:
        raise not_found("turn")
    turn_id = turn_id or next(reversed(conversation.turn_ids), None)
    decision.record(words.CancelRequested(turn_id=turn_id))
    if conversation.turn and conversation.turn.id == turn_id:
        loop.end_turn(decision, "cancelled")
    elif turn_id and any(turn.id == turn_id for turn in conversation.waiting):
        decision.record(words.TurnEnded(turn_id=turn_id, end_reason="cancelled"))


def _attach(decision: Decision, command: words.AttachDataset) -> None:
    """Another file by the same name gets a number, so that it hides nothing."""
    table, numbers = command.table, count(2)
    taken = {other.name for other in decision.conversation.tables if other.parquet != table.parquet}
    while table.name in taken:
        table = table.model_copy(update={"name": f"{command.table.name[:56]}_{next(numbers)}"})
    decision.record(words.DatasetAttached(dataset_id=command.dataset_id, table=table))


def _take_outcome(decision: Decision, effect: int, outcome: ConversationInput) -> None:
    conversation = decision.conversation
    if isinstance(outcome, ModelAnswered | ModelErred):
        loop.bill(decision, effect, outcome.usage)  # All that is left to do, if the turn was cancelled meanwhile.
    if effect in conversation.calls and isinstance(outcome, ToolAnswered | Failed):
        calls.close_call(decision, effect, calls.result_of(outcome))
    elif conversation.turn and effect in conversation.turn.awaiting:
        match outcome:
            case ModelAnswered():
                loop.take_answer(decision, outcome)
            case ModelErred():
                loop.take_error(decision, outcome)
            case Done():
                decision.record(words.RetryFellDue(turn_id=conversation.turn.id))
            case Failed():
                loop.end_turn(
                    decision, "error", TurnError(kind="internal", code=outcome.cause, message=outcome.message)
                )
