from collections.abc import AsyncIterator, Sequence

from treadle.sdk.transport import Transport, parse, segment
from treadle_contracts.primitives.definitions import PrimitiveSummary
from treadle_contracts.primitives.views import CandidateView, Primitive
from treadle_contracts.values import Page


class Primitives:
    """Tools that the platform built. `tools.call` builds, registers and runs them."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self) -> AsyncIterator[PrimitiveSummary]:
        """The tenant's, newest first, with those that are retired."""
        return self._transport.items("/v1/primitives", Page[PrimitiveSummary])

    async def search(self, query: str, *, limit: int = 10) -> Sequence[PrimitiveSummary]:
        """Those in use, the nearest in meaning first."""
        return parse(await self._transport.get("/v1/primitives", q=query, limit=limit), Page[PrimitiveSummary]).items

    async def get(self, name: str) -> Primitive:
        """With the contract, code and provenance of every version."""
        return parse(await self._transport.get(f"/v1/primitives/{segment(name)}"), Primitive)

    async def retire(self, name: str, *, version: int | None = None, idempotency_key: str | None = None) -> None:
        """One version, or by default all of them."""
        await self._transport.settle("POST", f"/v1/primitives/{segment(name)}/retire", idempotency_key, version=version)

    async def candidate(self, id: str) -> CandidateView:
        return parse(await self._transport.get(f"/v1/tool-candidates/{segment(id)}"), CandidateView)
