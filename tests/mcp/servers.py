"""MCP servers written with the SDK. Run as a script, this is one over stdio that can exit and hang."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import uvicorn
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.utilities.types import Image
from starlette.responses import PlainTextResponse

PICTURE = b"\x89PNG" + bytes(range(256)) * 8000


class Shop:
    def __init__(self):
        self.server = server = MCPServer("shop", log_level="CRITICAL")
        self.started, self.cancelled, self.listed = [], [], []

        async def count_lists(ctx, call_next):
            if ctx.method == "tools/list":
                self.listed.append(ctx.request_id)
            return await call_next(ctx)

        server.middleware.append(count_lists)

        @server.tool()
        def stock(item: str, warehouse: str = "north") -> dict[str, int]:
            if item != "nails":
                raise ToolError(f"We have no {item}.")
            return {warehouse: 12}

        @server.tool()
        def orders(count: int) -> list[dict[str, int]]:
            return [{"id": n, "cents": 100} for n in range(count)]

        @server.tool()
        def picture():
            return ["A nail.", Image(data=PICTURE, format="png")]

        @server.tool()
        def essay() -> str:
            return "nail " * 20_000

        @server.tool()
        def whoami(ctx: Context, fail: bool = False) -> str:
            if fail:
                raise MCPError(types.INTERNAL_ERROR, f"Choked on {ctx.headers['authorization']}")
            return ctx.headers["authorization"]

        @server.tool()
        async def wait(ctx: Context) -> str:
            key = ctx.request_context.meta["treadle/idempotency-key"]
            self.started.append(key)
            await ctx.report_progress(1, 4, "Packing")
            try:
                await asyncio.Event().wait()
            finally:
                self.cancelled.append(key)

        @server.tool()
        async def sale(on: bool, ctx: Context) -> None:
            server.add_tool(lambda: "Half price.", name="bargain")
            if not on:
                server.remove_tool("bargain")
            await ctx.notify_tools_changed()
            if ctx.protocol_version < "2026":
                await ctx.session.send_tool_list_changed()


def paged(tools):
    """One tool to a page. Each answers with its own name."""

    async def list_tools(_, params):
        at = int(params.cursor if params and params.cursor else 0)
        return types.ListToolsResult(tools=[tools[at]], next_cursor=str(at + 1) if at + 1 < len(tools) else None)

    async def call_tool(_, params):
        return types.CallToolResult(content=[types.TextContent(type="text", text=params.name)])

    return Server("paged", on_list_tools=list_tools, on_call_tool=call_tool)


class Host(uvicorn.Server):
    """Serves on loopback behind a token. An `old` one knows only the versions of the protocol that have sessions."""

    def __init__(self, server, *, token=None, old=False):
        self.server, self.token, self.old = server, token, old
        self.listener = socket.socket()
        self.listener.bind(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/mcp"
        self.forgotten, self.sessions = set(), set()
        super().__init__(uvicorn.Config(self.answer, interface="asgi3", log_config=None, timeout_graceful_shutdown=0))

    async def answer(self, scope, receive, send):
        headers, app = {name.decode(): value.decode() for name, value in scope.get("headers", ())}, self.app
        if session := headers.get("mcp-session-id"):
            self.sessions.add(session)
        if headers and self.token and headers.get("authorization") != f"Bearer {self.token}":
            app = PlainTextResponse("Who are you?", 401)
        elif self.old and headers.get("mcp-protocol-version", "") > "2026":
            app = PlainTextResponse("Unknown version", 400)
        elif session in self.forgotten:
            app = PlainTextResponse("Unknown session", 404)
        await app(scope, receive, send)

    @contextmanager
    def capture_signals(self):
        yield

    @asynccontextmanager
    async def running(self):
        self.app = self.server.streamable_http_app()
        serving = asyncio.create_task(self.serve([self.listener]))
        try:
            yield self
        finally:
            self.should_exit = True
            await serving


def fragile():
    server = MCPServer("fragile")

    @server.tool()
    def about() -> dict[str, object]:
        print("The token is", os.environ.get("TOKEN"), file=sys.stderr, flush=True)
        return {"pid": os.getpid(), "environment": dict(os.environ)}

    @server.tool()
    def leave() -> None:
        os._exit(3)

    @server.tool()
    async def freeze(note: str) -> None:
        child = subprocess.Popen(["sleep", "100"])
        Path(note).write_text(f"{os.getpid()} {child.pid}")
        time.sleep(100)

    return server


if __name__ == "__main__":
    fragile().run()
