"""A schedule waits for a timer, fires, and sets the next. Its due times arrive in its inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from treadle_contracts import schedules as words
from treadle_contracts.effects import Done, Failed, Send, Timer, Work
from treadle_contracts.kinds import Kind
from treadle_contracts.problems import Refused
from treadle_contracts.schedules import Errand, ScheduleEvent, ScheduleInput
from treadle_contracts.threads import CommandRefused, Input, Recorded, Thread
from treadle_contracts.values import Opaque, digest


@dataclass(frozen=True, kw_only=True)
class Schedule:
    created: Recorded[words.ScheduleCreated] | None = None
    deleted: bool = False
    paused_reason: str | None = None
    timer: int | None = None
    """The sequence of the event that set it."""
    due_at: datetime | None = None
    last: words.ScheduleFired | words.ScheduleMissed | None = None
    unsent: Mapping[int, words.ScheduleFired] = field(default_factory=dict)


def run_of(schedule: Thread, errand: Errand, due_at: datetime) -> words.ScheduleFired:
    """Its ids follow from the due time, so its thread takes the command once, however often it is sent."""
    parts = schedule.id, str(int(due_at.timestamp()))
    thread_id = errand.thread_id or Thread.derive(schedule.tenant, errand.kind, *parts).id
    return words.ScheduleFired(due_at=due_at, thread_id=thread_id, command_id=f"{errand.noun}_{digest(*parts)}")


def command_of(created: words.ScheduleCreated, run: words.ScheduleFired) -> Input[Opaque]:
    return Input[Opaque](
        id=run.command_id,
        thread=Thread(tenant=created.owner.tenant, id=run.thread_id),
        at=run.due_at,
        body=created.timetable.errand.command,
        principal=created.owner,
    )


def decide(schedule: Schedule, received: Input[ScheduleInput]) -> list[ScheduleEvent]:
    if received.effect:
        return _take_outcome(schedule, received)
    match received.body:
        case words.CreateSchedule(problem=None, timetable=timetable, next_due_at=due_at) if not schedule.created:
            assert received.principal
            assert due_at
            created = words.ScheduleCreated(
                schedule_id=received.thread.id, owner=received.principal, timetable=timetable
            )
            return [created, words.ScheduleSet(due_at=due_at)]
        case words.CreateSchedule(problem=problem) | words.ResumeSchedule(problem=problem) if problem:
            return [CommandRefused(command_id=received.id, problem=problem)]
        case Failed(cause=cause, message=message):
            return [CommandRefused(command_id=received.id, problem=Refused(500, cause, message).problem)]
        case _ if not schedule.created or schedule.deleted:
            return []
        case words.PauseSchedule():
            return [words.SchedulePaused()]
        case words.ResumeSchedule(next_due_at=datetime() as due_at):
            return [words.ScheduleSet(due_at=schedule.due_at or due_at)]  # One that is active keeps an overdue run.
        case words.DeleteSchedule():
            return [words.ScheduleDeleted()]
    return []


def _take_outcome(schedule: Schedule, received: Input[ScheduleInput]) -> list[ScheduleEvent]:
    assert received.effect
    run, rang = schedule.unsent.get(received.effect), received.effect == schedule.timer
    match received.body:
        case Done() if run:
            return [words.ErrandSent(effect=received.effect)]
        case Failed(message=message) if run:
            return [words.ScheduleMissed(due_at=run.due_at, reason=message, effect=received.effect)]
        case Failed(message=message) if rang:
            return [words.SchedulePaused(reason=message)]
        case words.FallDue(problem=problem, next_due_at=following) if rang and schedule.created and schedule.due_at:
            return [
                words.ScheduleMissed(due_at=schedule.due_at, reason=problem.detail)
                if problem
                else run_of(received.thread, schedule.created.data.timetable.errand, schedule.due_at),
                words.ScheduleSet(due_at=following)
                if following
                else words.SchedulePaused(reason=problem and problem.detail),
            ]
    return []


def evolve(schedule: Schedule, recorded: Recorded[ScheduleEvent]) -> Schedule:
    match event := recorded.data:
        case words.ScheduleCreated():
            return Schedule(created=Recorded[words.ScheduleCreated](**dict(recorded)))
        case words.ScheduleSet():
            return replace(schedule, timer=recorded.sequence, due_at=event.due_at, paused_reason=None)
        case words.ScheduleFired():
            unsent = {**schedule.unsent, recorded.sequence: event}
            return replace(schedule, timer=None, due_at=None, last=event, unsent=unsent)
        case words.ErrandSent() | words.ScheduleMissed():
            unsent = {effect: run for effect, run in schedule.unsent.items() if effect != event.effect}
            return replace(
                schedule, unsent=unsent, last=event if isinstance(event, words.ScheduleMissed) else schedule.last
            )
        case words.SchedulePaused():
            return replace(schedule, timer=None, due_at=None, paused_reason=event.reason)
        case words.ScheduleDeleted():
            return replace(schedule, timer=None, due_at=None, deleted=True)
    return schedule


def pending(schedule: Schedule) -> Mapping[int, Work]:
    """A run that has fired is sent even if the schedule is paused or deleted meanwhile."""
    if not schedule.created:
        return {}
    created = schedule.created.data
    work: dict[int, Work] = {effect: Send(command=command_of(created, run)) for effect, run in schedule.unsent.items()}
    return work | ({schedule.timer: Timer(due_at=schedule.due_at)} if schedule.timer and schedule.due_at else {})


SCHEDULE = Kind[Schedule, ScheduleInput, ScheduleEvent](
    name="schedule",
    initial=Schedule(),
    inputs=ScheduleInput,
    events=ScheduleEvent,
    decide=decide,
    evolve=evolve,
    pending=pending,
)
