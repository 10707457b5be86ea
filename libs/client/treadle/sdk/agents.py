from collections.abc import AsyncIterator

from treadle.sdk.transport import Transport, parse, segment
from treadle_contracts.agent_views import AgentSummary, AgentView
from treadle_contracts.values import Page


class Agents:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self) -> AsyncIterator[AgentSummary]:
        return self._transport.items("/v1/agents", Page[AgentSummary])

    async def get(self, name: str) -> AgentView:
        """With its bases and the tenant's settings merged in."""
        return parse(await self._transport.get(f"/v1/agents/{segment(name)}"), AgentView)
