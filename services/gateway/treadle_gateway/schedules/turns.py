"""Between the API's schedules, which start turns, and the turn engine's, which send any command."""

from treadle_contracts.api import NewSchedule, Schedule, ScheduledRun
from treadle_contracts.conversations.commands import RunTask, SendMessage
from treadle_contracts.schedules import Errand, ScheduleEntry, ScheduleFired, ScheduleMissed, Timetable
from treadle_contracts.values import Opaque


def timetable_of(wanted: NewSchedule) -> Timetable:
    command = (
        SendMessage(text=wanted.text, choices=wanted.choices(), batch=True)
        if wanted.conversation_id
        else RunTask(text=wanted.text, choices=wanted.choices(), batch=True, title=wanted.title)
    )
    errand = Errand(command=Opaque.of(command), noun="turn", kind="conversation", thread_id=wanted.conversation_id)
    return Timetable(title=wanted.title, cron=wanted.cron, time_zone=wanted.time_zone, errand=errand)


def describe(entry: ScheduleEntry) -> Schedule:
    timetable, command = entry.timetable, entry.timetable.errand.command.model_dump()
    return Schedule(
        id=entry.id,
        title=timetable.title,
        cron=timetable.cron,
        time_zone=timetable.time_zone,
        text=command["text"],
        conversation_id=timetable.errand.thread_id,
        choices=command["choices"],
        status="active" if entry.due_at else "paused",
        paused_reason=entry.paused_reason,
        next_run_at=entry.due_at,
        last_run=_run(entry.last) if entry.last else None,
        created_at=entry.created_at,
    )


def _run(last: ScheduleFired | ScheduleMissed) -> ScheduledRun:
    if isinstance(last, ScheduleMissed):
        return ScheduledRun(due_at=last.due_at, error=last.reason)
    return ScheduledRun(due_at=last.due_at, conversation_id=last.thread_id, turn_id=last.command_id)
