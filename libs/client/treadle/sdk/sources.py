from collections.abc import AsyncIterator
from typing import Any

from treadle.sdk.tools import outcome_of
from treadle.sdk.transport import Transport, parse, segment
from treadle_contracts.sources.views import Source, SourceSummary
from treadle_contracts.tools import ToolResult
from treadle_contracts.values import Page


class Sources:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def register(self, name: str, *, idempotency_key: str | None = None, **definition: Any) -> Source:
        """`openapi` may hold the text of a document. The answer's `skipped` says what of that was left out."""
        response = await self._transport.settle("POST", "/v1/sources", idempotency_key, name=name, **definition)
        return parse(response, Source)

    async def change(self, name: str, *, idempotency_key: str | None = None, **definition: Any) -> Source:
        """Replace the whole definition."""
        response = await self._transport.settle("PUT", _path(name), idempotency_key, name=name, **definition)
        return parse(response, Source)

    def list(self) -> AsyncIterator[SourceSummary]:
        """The tenant's, newest first."""
        return self._transport.items("/v1/sources", Page[SourceSummary])

    async def get(self, name: str) -> Source:
        return parse(await self._transport.get(_path(name)), Source)

    async def delete(self, name: str, *, idempotency_key: str | None = None) -> None:
        """Its snapshots stay."""
        await self._transport.change("DELETE", _path(name), idempotency_key)

    async def refresh(
        self, dataset_id: str, *, conversation_id: str | None = None, idempotency_key: str | None = None
    ) -> ToolResult:
        """Make a snapshot's next version, and wait for it. A `Hint` or an `Err` is a result."""
        path = f"/v1/datasets/{segment(dataset_id)}/refresh"
        return await outcome_of(self._transport, path, idempotency_key, conversation_id=conversation_id)


def _path(name: str) -> str:
    return f"/v1/sources/{segment(name)}"
