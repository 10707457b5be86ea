"""Stores candidates, and finds one for its author or for someone who may register it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from treadle_contracts.identity import Principal
from treadle_contracts.primitives.candidates import (
    Build,
    Candidate,
    CandidateEvent,
    CandidateInput,
    CodeReview,
    KeepCandidate,
    RecordReview,
)
from treadle_contracts.primitives.definitions import REGISTER
from treadle_contracts.primitives.views import CandidateView, GetCandidate
from treadle_contracts.problems import not_found
from treadle_contracts.threads import THREAD_ID, Input, Thread
from treadle_contracts.tools import Hint
from treadle_contracts.values import Tagged, digest
from treadle_runtime.host import Host
from treadle_runtime.tools import Hinted, ToolContext
from treadle_tools.building.rules import Candidacy


def command_of(context: ToolContext, thread: Thread, body: Tagged) -> Input[Any]:
    """Its id follows from the call, so a call that is run again changes nothing twice."""
    id = f"{body.type}_{digest(context.key)}"
    return Input(id=id, thread=thread, at=datetime.now(UTC), body=body, principal=context.principal)


@dataclass(frozen=True)
class Candidates:
    host: Host[Candidacy, CandidateInput, CandidateEvent]

    async def keep(self, build: Build, context: ToolContext) -> Candidate:
        thread = Thread.derive(context.principal.tenant, "candidate", context.key)
        return await self._tell(thread.id, KeepCandidate(build=build), context)

    async def record(self, id: str, review: CodeReview, context: ToolContext) -> Candidate:
        return await self._tell(id, RecordReview(review=review), context)

    async def find(self, id: str, context: ToolContext) -> Candidate:
        """Raises a hint if there is none."""
        if candidate := await self._visible(id, context.principal):
            return candidate
        raise Hinted(Hint(hint_kind="fetch", message="There is no such candidate. Give the id from write_tool_code."))

    async def get(self, query: GetCandidate) -> CandidateView:
        if candidate := await self._visible(query.id, query.principal):
            return CandidateView.of(candidate, query.principal.user)
        raise not_found("candidate")

    async def _visible(self, id: str, reader: Principal) -> Candidate | None:
        thread = Thread(tenant=reader.tenant, id=id)
        if not THREAD_ID.fullmatch(id) or thread.kind != "candidate":
            return None
        candidate = (await self.host.state(thread)).candidate
        return candidate if candidate and (candidate.author == reader.user or REGISTER in reader.capabilities) else None

    async def _tell(self, id: str, body: Tagged, context: ToolContext) -> Candidate:
        await self.host.take(command_of(context, Thread(tenant=context.principal.tenant, id=id), body))
        return await self.find(id, context)
