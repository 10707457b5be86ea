"""Carries out `Probe`: one request, with no retries, whose body is not kept."""

from dataclasses import dataclass
from datetime import UTC, datetime

from yarl import URL

from treadle_contracts.sources.events import Probe, ProbeEnded, ProbeSkipped
from treadle_runtime.consumer import Later
from treadle_runtime.executor import Job
from treadle_runtime.tools import Erred
from treadle_tools.sources.connector import Connector
from treadle_tools.sources.requests import Request, first_request
from treadle_tools.sources.roster import Roster


@dataclass(frozen=True)
class Prober:
    roster: Roster
    connector: Connector

    async def probe(self, job: Job[Probe]) -> ProbeEnded | ProbeSkipped:
        if (left := (job.work.due_at - datetime.now(UTC)).total_seconds()) > 0:
            raise Later(left)
        if not (source := await self.roster.at(job.thread)):
            return ProbeEnded()  # It was deleted just now, and nothing waits for this.
        endpoint, parameters = source.probe.endpoint, source.probe.parameters
        request = first_request(source, endpoint, parameters) if endpoint else Request(url=URL(source.base_url))
        try:
            line = await self.connector.line(job.thread.tenant, source.model_copy(update={"retries": 0}), job.aside)
            # A bare base URL often redirects to the API's documentation, which is no fault.
            reply = await (line.send if endpoint else line.exchange)(request, 0)
        except Erred as erred:
            return ProbeSkipped() if erred.err.err_kind == "limit" else ProbeEnded(error=erred.err.message)
        return ProbeEnded(error=str(line.failure(reply)) if reply.status >= (300 if endpoint else 500) else None)
