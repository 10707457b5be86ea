"""The same calls, without the wait."""

import re
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter

from treadle_contracts.conversations.commands import CallTool, CancelCall
from treadle_contracts.jobs import Job, ListJobs, NewJob, call_of
from treadle_contracts.problems import Refused, not_found
from treadle_contracts.threads import Thread
from treadle_contracts.values import Page
from treadle_gateway.http.caller import Caller, Cursor, Limit, changes, reads
from treadle_gateway.tools.submission import find, queued, submit

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])
Reader = Annotated[Caller, reads("conversations.read")]
Submitter = Annotated[Caller, changes("tools.call")]


@router.post("", status_code=202)
async def submit_job(body: NewJob, caller: Submitter) -> Job:
    """Answers with the job as it was submitted."""
    call = CallTool(name=body.tool, arguments=body.arguments, timeout_seconds=body.timeout_seconds)
    command, _ = await submit(caller, body.conversation_id, call)
    return queued(command, body.tool)


@router.get("")
async def list_jobs(caller: Reader, unfinished: bool = False, cursor: Cursor = 0, limit: Limit = 100) -> Page[Job]:
    """The caller's own, direct calls among them, newest first."""
    query = ListJobs(principal=caller.principal, unfinished=unfinished, cursor=cursor, limit=limit)
    return await caller.gateway.service.ask(query)


@router.get("/{id}")
async def get_job(id: str, caller: Reader) -> Job:
    return await find(caller, *await _call(caller, id))


@router.post("/{id}/cancel", status_code=202)
async def cancel_job(id: str, caller: Submitter) -> None:
    """A job that has finished stays as it ended, and the answer is 409."""
    thread, call_id = await _call(caller, id)
    await caller.gateway.commands.send(caller.command(thread, "cancel", CancelCall(call_id=call_id)))


async def _call(caller: Caller, id: str) -> tuple[Thread, str]:
    conversation_id, call_id = call_of(id)
    if re.fullmatch(r"job_[0-9a-f]{48}", id):
        with suppress(Refused):
            return await caller.thread(conversation_id, "conversation"), call_id
    raise not_found("job")
