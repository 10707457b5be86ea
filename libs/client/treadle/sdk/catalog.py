from collections.abc import AsyncIterator

from treadle.sdk.transport import Transport, parse, segment
from treadle_contracts.catalog import Entry, EntryDetails, EntryLineage, Order
from treadle_contracts.entries import EntryType
from treadle_contracts.values import Page


class Catalog:
    """Your datasets, files and documents, and those shared with your tenant."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def search(self, text: str, *, type: EntryType | None = None, limit: int = 10) -> AsyncIterator[Entry]:
        """The nearest in meaning first."""
        for entry in parse(await self._transport.get("/v1/catalog", q=text, type=type, limit=limit), Page[Entry]).items:
            yield entry

    def list(self, *, type: EntryType | None = None, order: Order = "temperature") -> AsyncIterator[Entry]:
        """The hottest first, or the newest."""
        return self._transport.items("/v1/catalog", Page[Entry], type=type, order=order)

    async def get(self, entry_id: str) -> EntryDetails:
        return parse(await self._transport.get(_path(entry_id)), EntryDetails)

    async def lineage(self, entry_id: str) -> EntryLineage:
        return parse(await self._transport.get(f"{_path(entry_id)}/lineage"), EntryLineage)

    async def share(self, entry_id: str, *, idempotency_key: str | None = None) -> EntryDetails:
        return await self._change(entry_id, "share", idempotency_key)

    async def unshare(self, entry_id: str, *, idempotency_key: str | None = None) -> EntryDetails:
        return await self._change(entry_id, "unshare", idempotency_key)

    async def keep(self, entry_id: str, *, idempotency_key: str | None = None) -> EntryDetails:
        """Make it durable, so that no clean-up removes it."""
        return await self._change(entry_id, "keep", idempotency_key)

    async def delete(self, entry_id: str, *, idempotency_key: str | None = None) -> None:
        await self._transport.settle("DELETE", _path(entry_id), idempotency_key)

    async def _change(self, entry_id: str, verb: str, key: str | None) -> EntryDetails:
        return parse(await self._transport.settle("POST", f"{_path(entry_id)}/{verb}", key), EntryDetails)


def _path(entry_id: str) -> str:
    return f"/v1/catalog/{segment(entry_id)}"
