"""The connections that the settings name. Each opens in the background, so no server holds up the start."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, Any

from treadle_contracts.mcp import ListMcpConnections, McpConnection
from treadle_contracts.tools import Toolset, ToolSpec
from treadle_contracts.values import Page
from treadle_runtime.consumer import stop
from treadle_runtime.outages import persist
from treadle_runtime.secrets import Secrets
from treadle_runtime.service import Service
from treadle_runtime.tools import Tool
from treadle_tools.sql.selector import Selector

if TYPE_CHECKING:
    from treadle_tools.mcp.connection import Connection


class McpTools:
    SOURCE = "mcp"

    def __init__(self, service: Service, selector: Selector) -> None:
        self._service = service
        self._selector = selector
        self._connections: dict[Toolset, Connection] = {}

    def tool(self, toolset: Toolset, spec: ToolSpec) -> Tool[Any] | None:
        if not (connection := self._connections.get(toolset)):
            return None
        from treadle_tools.mcp.calling import RemoteTool

        return RemoteTool(spec, connection, self._selector).as_tool()

    async def connect(self) -> None:
        service, settings = self._service, self._service.settings
        owners = {None: settings.mcp} | {tenant: own.mcp for tenant, own in settings.tenants.items()}
        wanted = {
            Toolset(service=service.name, source=self.SOURCE, name=name, tenant=tenant): each
            for tenant, connections in owners.items()
            for name, each in connections.items()
        }
        service.answer(ListMcpConnections, self._list)
        await persist(partial(service.registry.retain, service.name, self.SOURCE, wanted))
        if not wanted:
            return
        from treadle_tools.mcp.connection import Connection
        from treadle_tools.mcp.transports import LEAVE_SECONDS, quieten_libraries

        quieten_libraries()
        for toolset, each in wanted.items():
            self._connections[toolset] = Connection(toolset, each, service.registry, Secrets(settings.secrets_dir))
        tasks = [asyncio.create_task(connection.keep_open()) for connection in self._connections.values()]
        # After the drain, whose calls still need their servers.
        service.stack.push_async_callback(stop, tasks, patience=LEAVE_SECONDS + 1)

    async def _list(self, query: ListMcpConnections) -> Page[McpConnection]:
        sees_all, tenant = "admin.system" in query.principal.capabilities, query.principal.tenant
        seen = (each for toolset, each in self._connections.items() if sees_all or toolset.tenant == tenant)
        return Page(items=[connection.view() for connection in seen])
