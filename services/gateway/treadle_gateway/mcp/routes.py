from typing import Annotated

from fastapi import APIRouter

from treadle_contracts.mcp import ListMcpConnections, McpConnection
from treadle_contracts.values import Page
from treadle_gateway.http.caller import Caller, reads

router = APIRouter(prefix="/v1/mcp", tags=["mcp"])


@router.get("/connections")
async def list_mcp_connections(caller: Annotated[Caller, reads("mcp.read")]) -> Page[McpConnection]:
    return await caller.gateway.service.ask(ListMcpConnections(principal=caller.principal))
