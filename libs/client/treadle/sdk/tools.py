import asyncio
from collections.abc import AsyncIterator
from http import HTTPStatus

from pydantic import RootModel

from treadle.sdk.transport import POLL_SECONDS, Transport, new_key, parse, segment
from treadle_contracts.tools import ToolResult, ToolSpec
from treadle_contracts.values import Json, Page


class Tools:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def call(
        self,
        name: str,
        arguments: Json | None = None,
        *,
        conversation_id: str | None = None,
        idempotency_key: str | None = None,
    ) -> ToolResult:
        """Run a tool and wait for it. A `Hint` or an `Err` is a result, not an exception."""
        path, key = f"/v1/tools/{segment(name)}", idempotency_key or new_key()
        while True:
            response = await self._transport.post(path, key, arguments=arguments, conversation_id=conversation_id)
            if response.status_code != HTTPStatus.ACCEPTED:
                return parse(response, RootModel[ToolResult]).root
            await asyncio.sleep(POLL_SECONDS)

    def list(self) -> AsyncIterator[ToolSpec]:
        return self._transport.items("/v1/tools", Page[ToolSpec])
