"""Stored messages, and the session that they led to."""

from treadle.terminal.activity import Note, describe_call, describe_card, describe_plan, describe_result
from treadle.terminal.amounts import counted, moment
from treadle.terminal.screen import Screen, as_json
from treadle_contracts.conversations.views import Message, Passage, Session, ShownCall


def show_message(screen: Screen, message: Message) -> None:
    facts = [moment(message.at), f"event {message.sequence}"]
    if message.role == "assistant":
        facts += [message.turn_id, message.status, *([f"rated {message.rating}"] if message.rating else [])]
    screen.row((message.role, "bold"), (", ".join(facts), "dim"))
    for note in _work(message):
        screen.line(*note)
    if message.text:
        screen.line(message.text)
    if message.error and message.role == "assistant":
        screen.line(f"The turn failed ({message.error.code}): {message.error.message}", "red")
    screen.line()


def show_session(screen: Screen, session: Session) -> None:
    screen.fields(
        {
            "goal": session.goal,
            "stage": session.stage,
            "datasets": ", ".join(session.active_datasets),
            "verified keys": "\n".join(session.verified_keys),
            "failed": "\n".join(f"{each.tool} {each.arguments}: {each.message}" for each in session.failed_approaches),
        }
    )
    if session.plan:
        screen.line(describe_plan(session.plan))


def _work(message: Message) -> list[Note]:
    notes = [
        Note(f"[image {each.blob.sha256}]" if each.type == "image" else f"[{each.name}, {counted(each.rows, 'row')}]")
        for each in message.attachments
    ]
    steps: list[Passage | ShownCall] = [*message.passages, *message.tool_calls]
    for step in sorted(steps, key=lambda step: step.sequence):
        notes += _call(step) if isinstance(step, ShownCall) else [Note(step.text)]
    notes += filter(None, (describe_card(card.type, card.data) for card in message.cards))
    notes += (Note(warning.message, "yellow") for warning in message.warnings)
    return notes + [
        Note(f"Needs approval ({each.conversation_id} {each.call_id}): {each.name} {as_json(each.arguments)}", "yellow")
        for each in message.approvals
    ]


def _call(call: ShownCall) -> list[Note]:
    delegates = (Note(f"  Delegated to {each.agent} in {each.conversation_id}", "magenta") for each in call.delegates)
    return [
        describe_call(call.name, call.arguments),
        *delegates,
        *([describe_result(call.result)] if call.result else []),
    ]
