import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from http import HTTPStatus

from pydantic import RootModel

from treadle.sdk.conversations import conversation_path
from treadle.sdk.errors import AwaitingApproval
from treadle.sdk.streams import read_frames
from treadle.sdk.threads import Threads
from treadle.sdk.transport import POLL_SECONDS, Transport, new_key, parse, segment
from treadle_contracts.api import CallPending
from treadle_contracts.mcp import McpConnection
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
        """Run a tool and wait for it. A `Hint` or an `Err` is a result. A call held for approval is not waited for."""
        path = f"/v1/tools/{segment(name)}"
        return await outcome_of(
            self._transport, path, idempotency_key, arguments=arguments, conversation_id=conversation_id
        )

    async def result(self, conversation_id: str, call_id: str) -> ToolResult:
        """Wait for a call that is stored already, such as one that was held for approval."""
        async with aclosing(read_frames(self._transport, conversation_path(conversation_id, "stream"), None)) as frames:
            frame = await anext(f async for f in frames if f.type == "tool_result" and f.display_id == call_id)
        # The frame leaves out the result's cards, and its event has them.
        sequence = int(str(frame.cursor).partition(".")[0])
        event = await anext(Threads(self._transport).events(conversation_id, after=sequence - 1))
        return RootModel[ToolResult].model_validate(event.data["result"]).root

    def mcp_connections(self) -> AsyncIterator[McpConnection]:
        return self._transport.items("/v1/mcp/connections", Page[McpConnection])

    def list(self) -> AsyncIterator[ToolSpec]:
        return self._transport.items("/v1/tools", Page[ToolSpec])


async def outcome_of(transport: Transport, path: str, key: str | None, /, **fields: object) -> ToolResult:
    """Repeat a request that calls a tool, under one key, until the call has ended."""
    key = key or new_key()
    while True:
        response = await transport.post(path, key, **fields)
        if response.status_code != HTTPStatus.ACCEPTED:
            return parse(response, RootModel[ToolResult]).root
        if (pending := parse(response, CallPending)).status == "awaiting_approval":
            raise AwaitingApproval(pending)
        await asyncio.sleep(POLL_SECONDS)
