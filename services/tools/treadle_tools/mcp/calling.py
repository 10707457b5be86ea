"""One call of a server's tool."""

import asyncio
from dataclasses import dataclass

import httpx2
from mcp import MCPError, types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import ValidationError

from treadle_contracts.tools import Err, Hint, Ok, ToolSpec
from treadle_contracts.values import Json
from treadle_runtime.tools import Tool, ToolContext
from treadle_tools.fitting import Output, fit
from treadle_tools.mcp.connection import Connection, reason_of
from treadle_tools.mcp.content import read_result
from treadle_tools.mcp.session import Session
from treadle_tools.mcp.transports import TurnedAway
from treadle_tools.sql.selector import Selector

KEY = "treadle/idempotency-key"
_NEVER_TAKEN = (httpx2.ConnectError, httpx2.ConnectTimeout, TurnedAway)
_KEEPING_SECONDS = 60


@dataclass(frozen=True)
class RemoteTool:
    spec: ToolSpec
    connection: Connection
    selector: Selector

    def as_tool(self) -> Tool[Json]:
        spec, settings = self.spec, self.connection.settings
        return Tool(
            name=spec.name,
            description=spec.description,
            arguments=spec.parameters,
            run=self._run,
            idempotent=spec.idempotent,
            # A backstop. The server's own deadline is in `_call`, and leaves out connecting and keeping the result.
            timeout_seconds=settings.timeout_seconds + 4 * settings.start_seconds + _KEEPING_SECONDS,
            circuit=lambda *_: spec.name,
        )

    async def _run(self, arguments: Json, context: ToolContext) -> Ok | Hint | Err:
        for _ in range(2):
            if not (session := await self.connection.session()):
                break
            if answer := await self._attempt(session, arguments, context):
                return (
                    await fit(answer, self.spec.name, self.selector, context) if isinstance(answer, Output) else answer
                )
        message = (
            f"{self.spec.name} was not run, because its server is down. GET /v1/mcp/connections tells an admin why."
        )
        return Err(err_kind="unavailable", message=message)

    async def _attempt(self, session: Session, arguments: Json, context: ToolContext) -> Output | Hint | Err | None:
        """None if the server is sure not to have taken up the call, which may then be sent again."""
        name, listing = self.spec.name, self.connection.listing
        if not listing or (remote := listing.remote_name(name)) is None:
            return Err(err_kind="unavailable", message=f"{name} is no longer offered by its server.")
        try:
            result = await _call(session, remote, arguments, context)
        except (MCPError, TimeoutError) as error:
            if _answered(error):
                return self._refused(error, session)
            self.connection.doubt(session)
            if isinstance(error, SessionNotFoundError) or isinstance(error.__cause__, _NEVER_TAKEN):
                return None
            return self._unanswered(error, session)
        except (ValidationError, RuntimeError) as error:
            message = f"{name} answered in a way that Treadle cannot use ({type(error).__name__})."
            return Err(err_kind="internal" if self.spec.idempotent else "outcome_unknown", message=message)
        return await asyncio.to_thread(read_result, result, self.spec, session.scrub)

    def _refused(self, error: Exception, session: Session) -> Hint | Err:
        reason = session.scrub(str(error))[:2000]
        if isinstance(error, MCPError) and error.code == types.INVALID_PARAMS:
            session.changed.set()  # The tool or its schema may be out of date.
            return Hint(hint_kind="schema", message=f"The server refused the arguments of {self.spec.name}: {reason}")
        return Err(err_kind="internal", message=f"The server of {self.spec.name} answered with an error: {reason}")

    def _unanswered(self, error: Exception, session: Session) -> Err:
        if late := isinstance(error, TimeoutError):
            what = f"{self.spec.name} gave no answer within {session.settings.timeout_seconds:g} s."
        else:
            what = (
                f"The server of {self.spec.name} went away inside the call ({session.scrub(reason_of(error))[:300]})."
            )
        if not self.spec.idempotent:
            return Err(err_kind="outcome_unknown", message=f"{what} It may have happened, or may still happen.")
        return Err(err_kind="timeout" if late else "unavailable", message=f"{what} It is safe to call again.")


def _answered(error: Exception) -> bool:
    return not isinstance(error, TimeoutError | ConnectionClosedError | SessionNotFoundError)


async def _call(session: Session, name: str, arguments: Json, context: ToolContext) -> types.CallToolResult:
    """When this is cancelled or runs out of time, the SDK tells the server."""

    async def show(progress: float, total: float | None, message: str | None) -> None:
        scale = 100 if total and total <= 1 else 1  # Some servers count in fractions.
        context.display.progress(session.scrub(message or name), int(progress * scale), int((total or 0) * scale))

    meta: types.RequestParamsMeta = {KEY: context.key}  # type: ignore[misc]
    async with asyncio.timeout(session.settings.timeout_seconds):
        return await session.client.call_tool(name, arguments, progress_callback=show, meta=meta)
