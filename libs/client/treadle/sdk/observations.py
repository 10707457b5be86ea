from collections.abc import AsyncIterator

from treadle.sdk.transport import Transport, parse, segment
from treadle_contracts.observations import Observation
from treadle_contracts.values import Page


class Observations:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self, *, category: str | None = None) -> AsyncIterator[Observation]:
        """What Treadle has noticed about this key's user, the last changed first."""
        return self._transport.items("/v1/observations", Page[Observation], category=category)

    async def get(self, observation_id: str) -> Observation:
        return parse(await self._transport.get(f"/v1/observations/{segment(observation_id)}"), Observation)

    async def delete(self, observation_id: str, *, idempotency_key: str | None = None) -> None:
        await self._transport.settle("DELETE", f"/v1/observations/{segment(observation_id)}", idempotency_key)
