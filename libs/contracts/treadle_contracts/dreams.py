"""A tenant's dreams. One thread holds them all, which is why there is only one at a time."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.effects import Done, Failed, Work
from treadle_contracts.queries import Pong, Query
from treadle_contracts.threads import CommandRefused, Commit, Thread
from treadle_contracts.values import Page, Tagged, Value

DREAMER = "(dream)"
"""The user that dreams act as. No key can be made for this name."""

Trigger = Literal["schedule", "request"]


def dream_thread(tenant: str) -> Thread:
    return Thread.derive(tenant, "dream")


class DreamPlan(Value):
    """The fabric adds it to the input that starts a dream."""

    until: int
    """The end of the log."""
    steps: tuple[str, ...]
    max_model_calls: int


class StartDream(Tagged):
    """Its id becomes the dream's."""

    type: Literal["start_dream"] = "start_dream"
    plan: DreamPlan | None = None


class ScheduleDreams(Tagged):
    type: Literal["schedule_dreams"] = "schedule_dreams"
    every_seconds: float
    """0 for never."""


class DreamDue(Tagged):
    """Takes the place of the timer's outcome, if anything has happened since the last dream."""

    type: Literal["dream_due"] = "dream_due"
    plan: DreamPlan


class TakeDreamStep(Work):
    type: Literal["take_dream_step"] = "take_dream_step"
    dream_id: str
    step: str
    at: datetime
    since: int
    until: int
    max_model_calls: int

    def service(self, thread: Thread) -> str:
        return "dream"


class DreamStepTaken(Tagged):
    type: Literal["dream_step_taken"] = "dream_step_taken"
    changes: dict[str, int]
    model_calls: int
    """Of the whole dream so far."""


class DreamsScheduled(Tagged):
    type: Literal["dreams_scheduled"] = "dreams_scheduled"
    every_seconds: float
    due_at: datetime | None


class DreamStarted(Tagged):
    type: Literal["dream_started"] = "dream_started"
    dream_id: str
    trigger: Trigger
    since: int
    plan: DreamPlan


class DreamStepEnded(Tagged):
    type: Literal["dream_step_ended"] = "dream_step_ended"
    step: str
    changes: dict[str, int] = Field(default_factory=dict)
    model_calls: int
    error: str | None = None


class DreamStep(Value):
    name: str
    status: Literal["waiting", "completed", "failed"] = "waiting"
    changes: dict[str, int] = Field(default_factory=dict)
    error: str | None = None


class Dream(Value):
    """Its report. It holds counts and no names, since an admin may not see users' data."""

    id: str
    trigger: Trigger
    status: Literal["running", "completed", "failed"] = "running"
    started_at: datetime
    ended_at: datetime | None = None
    steps: tuple[DreamStep, ...]
    model_calls: int = 0


class DreamEnded(Tagged):
    type: Literal["dream_ended"] = "dream_ended"
    tenant: str
    report: Dream


class DreamQuestionsErased(Tagged):
    """The command that erases what a dream asked a model is stored."""

    type: Literal["dream_questions_erased"] = "dream_questions_erased"
    effect: int


DreamInput = Annotated[
    StartDream | ScheduleDreams | DreamDue | DreamStepTaken | Done | Failed, Field(discriminator="type")
]
DreamEvent = Annotated[
    DreamsScheduled | DreamStarted | DreamStepEnded | DreamEnded | DreamQuestionsErased | CommandRefused,
    Field(discriminator="type"),
]
DreamCommit = Commit[DreamInput, DreamEvent]


class ListDreams(Query[Page[Dream]]):
    """The tenant's, newest first."""

    service = "fabric"
    name = "list_dreams"

    id: str | None = None
    cursor: int = 0
    limit: int = 100


class CatchUp(Query[Pong]):
    """Answered once every table of the fabric holds all that was logged before."""

    service = "fabric"
    name = "catch_up"
