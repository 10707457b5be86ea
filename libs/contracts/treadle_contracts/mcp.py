"""The state of the connections to MCP servers."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from treadle_contracts.queries import Query
from treadle_contracts.values import Page, Value

McpStatus = Literal["connecting", "connected", "down"]


class McpConnection(Value):
    """As one replica of the tools service sees it."""

    name: str
    tenant: str | None = None
    """None for the platform's, whose tools every tenant has."""
    transport: Literal["stdio", "http"]
    status: McpStatus
    since: datetime
    problem: str | None = None
    """Why it is not connected."""
    tools: tuple[str, ...] = ()
    skipped: dict[str, str] = Field(default_factory=dict)
    """Why each of the server's other tools is not offered, by the server's name for it."""


class ListMcpConnections(Query[Page[McpConnection]]):
    """The tenant's own, or all for the system's admin."""

    service = "tools"
    name = "list_mcp_connections"
