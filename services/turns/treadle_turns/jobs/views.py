"""Answers questions about jobs. The log says whether one has finished, and the live stream whether it is running."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, Select, select

from treadle_contracts.conversations import ConversationCommit
from treadle_contracts.display import LIVE
from treadle_contracts.identity import Principal
from treadle_contracts.jobs import GetJob, Job, ListJobs, job_id
from treadle_contracts.problems import not_found
from treadle_contracts.progress import REPEAT_SECONDS, Progress, Pulse
from treadle_contracts.threads import Thread
from treadle_contracts.values import Page
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service
from treadle_turns.jobs.rows import JOBS, result_of

_SILENCE_SECONDS = 3 * REPEAT_SECONDS
"""After this with no pulse, a call's replica is taken for dead, and the call for queued again."""


class JobViews:
    def __init__(self, service: Service, projection: Projection[ConversationCommit]) -> None:
        self._service = service
        self._projection = projection

    async def list(self, query: ListJobs) -> Page[Job]:
        jobs = _owned(query.principal).order_by(JOBS.c.position.desc()).limit(query.limit + 1)
        if query.cursor:
            jobs = jobs.where(JOBS.c.position < query.cursor)
        if query.unfinished:
            jobs = jobs.where(JOBS.c.finished_at.is_(None))
        async with self._projection.current() as connection:
            rows = (await connection.execute(jobs)).all()
        items = await self._as_jobs(rows[: query.limit], Thread(tenant=query.principal.tenant, id="*"))
        return Page(items=[*items], next_cursor=str(rows[-2].position) if len(rows) > query.limit else None)

    async def get(self, query: GetJob) -> Job:
        wanted = _owned(query.principal).filter_by(conversation_id=query.conversation_id, call_id=query.call_id)
        async with self._projection.current() as connection:
            if not (row := (await connection.execute(wanted)).first()):
                raise not_found("job")
        [job] = await self._as_jobs([row], thread := Thread(tenant=row.tenant, id=row.conversation_id))
        if not row.result_position:
            return job
        entry = await self._service.log.next(thread, ConversationCommit, after=row.result_position - 1)
        results = dict(filter(None, (result_of(event.data) for event in entry.commit.events))) if entry else {}
        if job.call_id not in results:
            raise not_found("job")  # It was erased just now.
        return job.model_copy(update={"result": results[job.call_id]})

    async def _as_jobs(self, rows: Sequence[Row[Any]], within: Thread) -> Sequence[Job]:
        busy = {row.conversation_id for row in rows if not row.finished_at}
        pulses = await self._pulses(within, busy) if busy else {}
        return [_job(row, pulses.get((row.conversation_id, row.call_id))) for row in rows]

    async def _pulses(self, within: Thread, conversation_ids: set[str]) -> dict[tuple[str, str], Pulse]:
        live, pulses = self._service.streams.live, dict[tuple[str, str], Pulse]()
        async for subjects in live.subjects(self._service.subjects.live(within)):
            wanted = {subject: id for subject in subjects if (id := subject.split(".")[-2]) in conversation_ids}
            for id, stored in zip(wanted.values(), await asyncio.gather(*map(live.last, wanted)), strict=True):
                pulse = LIVE.validate_json(stored.data) if stored else None
                if isinstance(pulse, Pulse) and pulse.at > time.time() - _SILENCE_SECONDS:
                    call = id, pulse.audience.call_id
                    pulses[call] = max(pulse, pulses.get(call, pulse), key=lambda each: each.at)
        return pulses


def _owned(principal: Principal) -> Select[Any]:
    return select(JOBS).filter_by(tenant=principal.tenant, owner=principal.user)


def _job(row: Row[Any], pulse: Pulse | None) -> Job:
    fields = row._asdict() | {"id": job_id(row.conversation_id, row.call_id)}
    fields["progress"] = Progress.model_validate_json(row.progress) if row.progress else None
    if pulse and not row.finished_at:
        fields |= {"status": "running", "progress": pulse.progress or fields["progress"]}
    return Job.model_validate(fields)
