import asyncio
from collections.abc import AsyncIterator

from treadle.sdk.transport import POLL_SECONDS, Transport, parse, segment
from treadle_contracts.jobs import Job
from treadle_contracts.values import Json, Page


class Jobs:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def submit(
        self,
        tool: str,
        arguments: Json | None = None,
        *,
        conversation_id: str | None = None,
        timeout_seconds: float | None = None,
        idempotency_key: str | None = None,
    ) -> Job:
        """Store a call, and do not wait for it."""
        fields = {"arguments": arguments, "conversation_id": conversation_id, "timeout_seconds": timeout_seconds}
        return parse(await self._transport.post("/v1/jobs", idempotency_key, tool=tool, **fields), Job)

    async def get(self, job_id: str) -> Job:
        return parse(await self._transport.get(f"/v1/jobs/{segment(job_id)}"), Job)

    async def watch(self, job_id: str) -> AsyncIterator[Job]:
        """The job each time that its status or progress has changed. The last has its result."""
        known = None
        while not (job := await self.get(job_id)).result:
            if job != known:
                yield (known := job)
            await asyncio.sleep(POLL_SECONDS)
        yield job

    async def wait(self, job_id: str) -> Job:
        """The job once it has finished, however long it is queued or awaits approval."""
        async for job in self.watch(job_id):
            latest = job
        return latest

    def list(self, *, unfinished: bool = False) -> AsyncIterator[Job]:
        """Newest first, without their results."""
        return self._transport.items("/v1/jobs", Page[Job], unfinished=unfinished)

    async def cancel(self, job_id: str, *, idempotency_key: str | None = None) -> None:
        await self._transport.post(f"/v1/jobs/{segment(job_id)}/cancel", idempotency_key)
