from collections.abc import AsyncIterator

from treadle.sdk.transport import Transport, parse, segment
from treadle_contracts.rules import Rule
from treadle_contracts.values import Page


class Rules:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self, *, status: str | None = None) -> AsyncIterator[Rule]:
        """The routing rules of this key's user, region and tenant, the last changed first."""
        return self._transport.items("/v1/rules", Page[Rule], status=status)

    async def get(self, rule_id: str) -> Rule:
        return parse(await self._transport.get(_path(rule_id)), Rule)

    async def veto(self, rule_id: str, *, idempotency_key: str | None = None) -> Rule:
        """For good. Only an admin may veto a region's or the tenant's."""
        return parse(await self._transport.settle("POST", f"{_path(rule_id)}/veto", idempotency_key), Rule)

    async def opt_out(self, rule_id: str, *, idempotency_key: str | None = None) -> Rule:
        return parse(await self._transport.settle("POST", f"{_path(rule_id)}/opt-out", idempotency_key), Rule)


def _path(rule_id: str) -> str:
    return f"/v1/rules/{segment(rule_id)}"
