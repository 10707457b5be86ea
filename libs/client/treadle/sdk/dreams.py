import asyncio
from collections.abc import AsyncIterator

from treadle.sdk.transport import POLL_SECONDS, Transport, parse, segment
from treadle_contracts.api import Created
from treadle_contracts.dreams import Dream
from treadle_contracts.values import Page


class Dreams:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def start(self, *, idempotency_key: str | None = None) -> Created:
        """Start a dream for the key's tenant, and do not wait for it."""
        return parse(await self._transport.settle("POST", "/v1/dreams", idempotency_key), Created)

    async def get(self, dream_id: str) -> Dream:
        return parse(await self._transport.get(f"/v1/dreams/{segment(dream_id)}"), Dream)

    async def wait(self, dream_id: str) -> Dream:
        """Its report, once it has ended."""
        while True:
            if (dream := await self.get(dream_id)).ended_at:
                return dream
            await asyncio.sleep(POLL_SECONDS)

    def list(self) -> AsyncIterator[Dream]:
        """Newest first."""
        return self._transport.items("/v1/dreams", Page[Dream])
