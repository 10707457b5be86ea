"""A job is a person's own tool call, seen while it is under way and after."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.api import ToolCall
from treadle_contracts.progress import Progress
from treadle_contracts.queries import Query
from treadle_contracts.tools import Err, Ok, ToolResult
from treadle_contracts.values import Page, Text, Value

Ending = Literal["completed", "failed", "cancelled"]
JobStatus = Literal["queued", "running", "awaiting_approval", Ending]


def job_id(conversation_id: str, call_id: str) -> str:
    """It names the call's conversation, so a job can be found and cancelled before the turn engine has heard of it."""
    return f"job_{conversation_id.removeprefix('conversation_')}{call_id.removeprefix('call_')}"


def call_of(job: str) -> tuple[str, str]:
    """The ids of its conversation and its call."""
    digits = job.removeprefix("job_")
    return f"conversation_{digits[:24]}", f"call_{digits[24:]}"


def ending(result: ToolResult) -> Ending:
    if isinstance(result, Ok):
        return "completed"
    return "cancelled" if isinstance(result, Err) and result.err_kind == "cancelled" else "failed"


class NewJob(ToolCall):
    tool: Annotated[Text, Field(max_length=200)]
    timeout_seconds: float | None = Field(None, gt=0, allow_inf_nan=False)
    """It can shorten the tool's own, and not lengthen it."""


class Job(Value):
    id: str
    conversation_id: str
    call_id: str
    tool: str
    status: JobStatus
    submitted_at: datetime
    finished_at: datetime | None = None
    progress: Progress | None = None
    """The latest, while it runs."""
    result: ToolResult | None = None
    """Once it has finished. A list leaves it out."""


class ListJobs(Query[Page[Job]]):
    """The principal's own, newest first."""

    service = "turns"
    name = "list_jobs"

    unfinished: bool = False
    cursor: int = 0
    limit: int = 100


class GetJob(Query[Job]):
    service = "turns"
    name = "get_job"

    conversation_id: str
    call_id: str
