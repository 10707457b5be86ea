"""What one commit of a conversation shows about its user. An ordinary successful turn shows nothing."""

from collections.abc import Iterator, Mapping

from treadle_contracts.conversations import ConversationCommit, ConversationEvent, events
from treadle_contracts.observations import Category, Evidence, FailureMode, Observe, Subject
from treadle_contracts.routing import GATE_FAILURE_MODE
from treadle_contracts.tools import Ok
from treadle_contracts.values import digest
from treadle_fabric.activity.episodes import Call
from treadle_fabric.observations import failures

REMEMBER = "remember"
MAX_CHARACTERS = 500

_Sign = tuple[Subject, str]


def detect(commit: ConversationCommit, calls: Mapping[str, Call]) -> Iterator[Observe]:
    """`calls` has, by id and as they were asked for, the calls whose approval the commit decides."""
    own = commit.events[commit.copied :]
    # A call that a person or a policy stopped also finishes as a failure, which is the same mishap again.
    stopped = {
        event.call_id
        for event in (recorded.data for recorded in own)
        if isinstance(event, events.ApprovalDecided | events.PolicyBreached)
    }
    for recorded in own:
        event = recorded.data
        if isinstance(event, events.ToolCallFinished) and not event.ran and event.call_id in stopped:
            continue
        link = {"thread": commit.input.thread.id, "sequence": recorded.sequence, "at": recorded.at}
        for subject, text in _signs(event, calls):
            yield Observe(subject=subject, evidence=(Evidence(**link, text=_clipped(text)),))


def _signs(event: ConversationEvent, calls: Mapping[str, Call]) -> Iterator[_Sign]:
    match event:
        case events.ToolCallFinished(result=Ok(data={"statement": str(statement)})) if event.name == REMEMBER:
            yield Subject(category="correction"), statement
        case events.ToolCallFinished():
            yield from (_mishap(mode, tool=event.name[:64]) for mode in failures.of_call(event))
        case events.PolicyBreached(rule=rule) if rule.failure_mode != GATE_FAILURE_MODE:  # Learned, not laid down.
            mode = failures.of_policy(rule.failure_mode)
            text = f"Calls of {rule.trigger} breached the policy {rule.name}. {rule.message or ''}"
            yield Subject(category="policy_violation", failure_mode=mode, key=digest("policy", rule.name)), text
        case events.ApprovalDecided(status="approved" | "denied") if event.call_id in calls:
            yield from _overruled(event, calls[event.call_id])
        case events.AnswerChecked(verdict="failed"):
            yield _mishap("failed_check", check=event.check)
        case events.AnswerRated(rating="down", comment=str(comment)) if comment.strip():
            yield Subject(category="correction", failure_mode="wrong_answer"), comment
        case events.AnswerRated(rating="down"):
            yield _mishap("wrong_answer")
        case events.TurnEnded(error=events.TurnError() as error) if ended := failures.of_turn(error):
            yield _mishap(ended)


def _mishap(mode: FailureMode, **about: str) -> _Sign:
    category: Category = "policy_violation" if mode == "forbidden_action" else "friction"
    subject = Subject(category=category, failure_mode=mode, key=digest(mode, *about.values()))
    return subject, failures.WORDINGS[mode].format(**about)


def _overruled(decided: events.ApprovalDecided, call: Call) -> Iterator[_Sign]:
    edited = call.arguments if decided.arguments is None else decided.arguments
    changes = [f"Set {name} to {value!r:.100}." for name, value in edited.items() if call.arguments.get(name) != value]
    changes += [f"Left out {name}." for name in call.arguments if name not in edited]
    if changes or decided.status == "denied":
        what = failures.WORDINGS["unwanted_action"].format(verb="edited" if changes else "denied", tool=call.tool)
        text = " ".join([what, *([f"Reason: {decided.reason}"] if decided.reason else []), *changes])
        # A bare no says nothing to follow, and would crowd out corrections that do.
        category: Category = "correction" if changes or decided.reason else "friction"
        yield Subject(category=category, failure_mode="unwanted_action", key=digest(text)), text


def _clipped(text: str) -> str:
    """On one line, so that it cannot pass for another part of a prompt."""
    line = " ".join(text.split())
    return line if len(line) <= MAX_CHARACTERS else f"{line[: MAX_CHARACTERS - 1]}…"
