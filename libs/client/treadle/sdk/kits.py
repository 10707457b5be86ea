from collections.abc import AsyncIterator, Iterable

from treadle.sdk.transport import Transport, parse, segment
from treadle_contracts.kits import Kit
from treadle_contracts.values import Page


class Kits:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def create(
        self,
        name: str,
        dataset_ids: Iterable[str] = (),
        *,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> Kit:
        members = [{"dataset_id": id} | ({} if reason is None else {"reason": reason}) for id in dataset_ids]
        return await self._change("POST", "/v1/kits", idempotency_key, name=name, members=members)

    def list(self) -> AsyncIterator[Kit]:
        """The hottest first."""
        return self._transport.items("/v1/kits", Page[Kit])

    async def get(self, kit_id: str) -> Kit:
        return parse(await self._transport.get(_path(kit_id)), Kit)

    async def change(
        self, kit_id: str, *, name: str | None = None, pinned: bool | None = None, idempotency_key: str | None = None
    ) -> Kit:
        """Dreams leave a pinned kit as it is."""
        return await self._change("PATCH", _path(kit_id), idempotency_key, name=name, pinned=pinned)

    async def add(
        self, kit_id: str, dataset_id: str, *, reason: str | None = None, idempotency_key: str | None = None
    ) -> Kit:
        path = f"{_path(kit_id)}/members"
        return await self._change("POST", path, idempotency_key, dataset_id=dataset_id, reason=reason)

    async def remove(self, kit_id: str, dataset_id: str, *, idempotency_key: str | None = None) -> Kit:
        """No dream puts it back."""
        return await self._change("DELETE", f"{_path(kit_id)}/members/{segment(dataset_id)}", idempotency_key)

    async def delete(self, kit_id: str, *, idempotency_key: str | None = None) -> None:
        """Its datasets stay, and no dream finds it again."""
        await self._transport.change("DELETE", _path(kit_id), idempotency_key)

    async def _change(self, method: str, path: str, key: str | None, /, **fields: object) -> Kit:
        return parse(await self._transport.settle(method, path, key, **fields), Kit)


def _path(kit_id: str) -> str:
    return f"/v1/kits/{segment(kit_id)}"
