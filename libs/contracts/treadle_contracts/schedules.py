"""A schedule: a thread that sends a command whenever its cron expression falls due."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.effects import Done, Failed
from treadle_contracts.identity import Principal
from treadle_contracts.problems import Problem
from treadle_contracts.queries import Query
from treadle_contracts.threads import CommandRefused, Commit
from treadle_contracts.values import Opaque, Page, Tagged, Value


class Errand(Value):
    """What a schedule sends, and where."""

    command: Opaque
    noun: str
    """Begins the id of each command sent, as `turn` does."""
    kind: str
    thread_id: str | None = None
    """Without one, each run begins a new thread of `kind`."""


class Timetable(Value):
    title: str | None = None
    cron: str
    time_zone: str
    errand: Errand


class Timed(Tagged):
    """The turn engine fills these in, so that replay needs neither a clock nor the time zone database."""

    next_due_at: datetime | None = None
    problem: Problem | None = None


class CreateSchedule(Timed):
    type: Literal["create_schedule"] = "create_schedule"
    timetable: Timetable


class PauseSchedule(Tagged):
    type: Literal["pause_schedule"] = "pause_schedule"


class ResumeSchedule(Timed):
    type: Literal["resume_schedule"] = "resume_schedule"


class DeleteSchedule(Tagged):
    type: Literal["delete_schedule"] = "delete_schedule"


class FallDue(Timed):
    """Takes the place of the timer's `Done`."""

    type: Literal["fall_due"] = "fall_due"


class ScheduleCreated(Tagged):
    type: Literal["schedule_created"] = "schedule_created"
    schedule_id: str
    owner: Principal
    timetable: Timetable


class ScheduleSet(Tagged):
    type: Literal["schedule_set"] = "schedule_set"
    due_at: datetime


class ScheduleFired(Tagged):
    type: Literal["schedule_fired"] = "schedule_fired"
    due_at: datetime
    thread_id: str
    command_id: str


class ErrandSent(Tagged):
    type: Literal["errand_sent"] = "errand_sent"
    effect: int


class ScheduleMissed(Tagged):
    type: Literal["schedule_missed"] = "schedule_missed"
    due_at: datetime
    reason: str
    effect: int | None = None
    """Of the command, if it was fired and could not be stored."""


class SchedulePaused(Tagged):
    type: Literal["schedule_paused"] = "schedule_paused"
    reason: str | None = None
    """None if its owner asked."""


class ScheduleDeleted(Tagged):
    type: Literal["schedule_deleted"] = "schedule_deleted"


ScheduleInput = Annotated[
    CreateSchedule | PauseSchedule | ResumeSchedule | DeleteSchedule | FallDue | Done | Failed,
    Field(discriminator="type"),
]
ScheduleEvent = Annotated[
    ScheduleCreated
    | ScheduleSet
    | ScheduleFired
    | ErrandSent
    | ScheduleMissed
    | SchedulePaused
    | ScheduleDeleted
    | CommandRefused,
    Field(discriminator="type"),
]
ScheduleCommit = Commit[ScheduleInput, ScheduleEvent]


class ScheduleEntry(Value):
    id: str
    timetable: Timetable
    created_at: datetime
    due_at: datetime | None = None
    """None while it is paused."""
    paused_reason: str | None = None
    last: Annotated[ScheduleFired | ScheduleMissed, Field(discriminator="type")] | None = None


class GetSchedule(Query[ScheduleEntry]):
    service = "turns"
    name = "get_schedule"

    id: str


class ListSchedules(Query[Page[ScheduleEntry]]):
    """The principal's own schedules, newest first."""

    service = "turns"
    name = "list_schedules"

    cursor: int | None = None
    limit: int = 100
