"""A dream takes its steps one after another, each as an effect. A timer or a command starts it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from treadle_contracts import dreams as words
from treadle_contracts.conversations.commands import EraseConversation
from treadle_contracts.dreams import DREAMER, Dream, DreamEvent, DreamInput, DreamStep
from treadle_contracts.effects import Done, Failed, Send, Timer, Work
from treadle_contracts.identity import Principal
from treadle_contracts.kinds import Kind
from treadle_contracts.problems import Refused
from treadle_contracts.threads import CommandRefused, Input, Recorded, Thread
from treadle_contracts.values import Opaque, digest


@dataclass(frozen=True, kw_only=True)
class Dreams:
    schedule: words.DreamsScheduled | None = None
    timer: int = 0
    """The sequence of the event that set it."""
    since: int = 0
    """How far the last dream that completed had read."""
    started: words.DreamStarted | None = None
    report: Dream | None = None
    """Of the dream under way."""
    step: int = 0
    """The sequence of the event that asked for its present step."""
    erasures: Mapping[int, Send] = field(default_factory=dict)


def questions_of(tenant: str, dream_id: str) -> Thread:
    """The conversation in which a dream calls `call_llm`. It may hold users' words, so it is erased at the end."""
    return Thread.derive(tenant, "conversation", dream_id)


def reported(report: Dream | None, recorded: Recorded[DreamEvent]) -> Dream | None:
    match event := recorded.data:
        case words.DreamStarted():
            steps = tuple(DreamStep(name=name) for name in event.plan.steps)
            return Dream(id=event.dream_id, trigger=event.trigger, started_at=recorded.at, steps=steps)
        case words.DreamStepEnded() if report:
            return _after(report, event)
        case words.DreamEnded():
            return event.report
    return report


def decide(dreams: Dreams, received: Input[DreamInput]) -> list[DreamEvent]:
    if received.effect:
        return _take_outcome(dreams, received)
    match received.body:
        case words.ScheduleDreams(every_seconds=seconds):
            return [_scheduled(seconds, received.at)]
        case words.StartDream() if dreams.report:
            detail = f"The dream {dreams.report.id} is under way, and a tenant has one at a time. Wait for its end."
            return [CommandRefused(command_id=received.id, problem=Refused(409, "dreaming", detail).problem)]
        case words.StartDream(plan=words.DreamPlan() as plan):
            return [words.DreamStarted(dream_id=received.id, trigger="request", since=dreams.since, plan=plan)]
        case Failed(cause=cause, message=message):
            return [CommandRefused(command_id=received.id, problem=Refused(500, cause, message).problem)]
    return []


def _take_outcome(dreams: Dreams, received: Input[DreamInput]) -> list[DreamEvent]:
    outcome, effect = received.body, received.effect
    if effect == dreams.timer and dreams.schedule:
        following = _scheduled(dreams.schedule.every_seconds, received.at)
        if dreams.report or not isinstance(outcome, words.DreamDue):
            return [following]
        id = f"dream_{digest(received.id)}"
        return [following, words.DreamStarted(dream_id=id, trigger="schedule", since=dreams.since, plan=outcome.plan)]
    if effect == dreams.step and dreams.report:
        return _end_step(dreams.report, outcome, received)
    if effect in dreams.erasures and isinstance(outcome, Done | Failed):
        return [words.DreamQuestionsErased(effect=effect)]
    return []


def _end_step(report: Dream, outcome: DreamInput, received: Input[DreamInput]) -> list[DreamEvent]:
    """A step that fails does not hold up the others."""
    step, *later = _waiting(report)
    match outcome:
        case words.DreamStepTaken():
            ended = words.DreamStepEnded(step=step, changes=outcome.changes, model_calls=outcome.model_calls)
        case Failed():
            ended = words.DreamStepEnded(step=step, error=outcome.message, model_calls=report.model_calls)
        case _:
            return []
    if later:
        return [ended]
    report = _after(report, ended)
    status = "failed" if any(step.error for step in report.steps) else "completed"
    report = report.model_copy(update={"status": status, "ended_at": received.at})
    return [ended, words.DreamEnded(tenant=received.thread.tenant, report=report)]


def evolve(dreams: Dreams, recorded: Recorded[DreamEvent]) -> Dreams:
    match event := recorded.data:
        case words.DreamsScheduled():
            return replace(dreams, schedule=event, timer=recorded.sequence)
        case words.DreamStarted():
            return replace(dreams, started=event, report=reported(None, recorded), step=recorded.sequence)
        case words.DreamStepEnded():
            return replace(dreams, report=reported(dreams.report, recorded), step=recorded.sequence)
        case words.DreamEnded(report=report) if dreams.started:
            completed = report.status == "completed"
            # A step that failed may have asked without saying so.
            erasure = {recorded.sequence: _erasure(event, recorded.at)} if report.model_calls or not completed else {}
            since = dreams.started.plan.until if completed else dreams.since
            return replace(dreams, started=None, report=None, since=since, erasures={**dreams.erasures, **erasure})
        case words.DreamQuestionsErased(effect=sent):
            return replace(dreams, erasures={at: send for at, send in dreams.erasures.items() if at != sent})
    return dreams


def pending(dreams: Dreams) -> Mapping[int, Work]:
    work: dict[int, Work] = {**dreams.erasures}
    if dreams.schedule and dreams.schedule.due_at:
        work[dreams.timer] = Timer(due_at=dreams.schedule.due_at)
    if (started := dreams.started) and (report := dreams.report):
        work[dreams.step] = words.TakeDreamStep(
            dream_id=report.id,
            step=_waiting(report)[0],
            at=report.started_at,
            since=started.since,
            until=started.plan.until,
            max_model_calls=started.plan.max_model_calls,
        )
    return work


def _scheduled(seconds: float, now: datetime) -> words.DreamsScheduled:
    return words.DreamsScheduled(every_seconds=seconds, due_at=now + timedelta(seconds=seconds) if seconds else None)


def _waiting(report: Dream) -> list[str]:
    return [step.name for step in report.steps if step.status == "waiting"]


def _after(report: Dream, ended: words.DreamStepEnded) -> Dream:
    done = DreamStep(
        name=ended.step, status="failed" if ended.error else "completed", changes=ended.changes, error=ended.error
    )
    steps = tuple(done if step.name == ended.step else step for step in report.steps)
    return report.model_copy(update={"steps": steps, "model_calls": ended.model_calls})


def _erasure(ended: words.DreamEnded, at: datetime) -> Send:
    command = Input[Opaque](
        id=f"erase_{digest(ended.report.id)}",
        thread=questions_of(ended.tenant, ended.report.id),
        at=at,
        principal=Principal(tenant=ended.tenant, user=DREAMER),
        body=Opaque.of(EraseConversation()),
    )
    return Send(command=command)


DREAM = Kind[Dreams, DreamInput, DreamEvent](
    name="dream", initial=Dreams(), inputs=DreamInput, events=DreamEvent, decide=decide, evolve=evolve, pending=pending
)
