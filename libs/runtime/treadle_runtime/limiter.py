"""Holds each run of a tool to its time and to its circuit."""

import asyncio
from typing import Any

from treadle_contracts.problems import Refused
from treadle_contracts.tools import Err, Hint, Ok, RunTool
from treadle_runtime.circuits import Circuits
from treadle_runtime.outages import OUTAGES
from treadle_runtime.tools import Asked, Erred, Hinted, Tool, ToolContext

_BROKEN = {"internal", "outcome_unknown", "unavailable"}


class Limiter:
    def __init__(self, circuits: Circuits, timeout_seconds: float) -> None:
        self._circuits = circuits
        self._timeout_seconds = timeout_seconds

    async def run(self, tool: Tool[Any], arguments: object, call: RunTool, context: ToolContext) -> Ok | Hint | Err:
        tenant, circuit = call.principal.tenant, tool.circuit(arguments, context) if tool.circuit else tool.name
        allowed = tool.timeout_seconds or self._timeout_seconds
        seconds = min(allowed, call.timeout_seconds or allowed)
        await self._circuits.enter(tenant, circuit, remote=bool(tool.circuit))
        try:
            result = await _within(seconds, tool, arguments, context)
        except (Asked, Refused, *OUTAGES):
            raise  # These say nothing of the tool.
        except Exception:
            await self._circuits.leave(tenant, circuit, failed=True)
            raise
        kind = result.err_kind if isinstance(result, Err) else None
        # A slow query, or a caller's own impatience, is no sign of a fault, and none of health.
        if kind != "timeout" or (tool.circuit and seconds == allowed):
            await self._circuits.leave(tenant, circuit, failed=kind == "timeout" or kind in _BROKEN)
        return result


async def _within(seconds: float, tool: Tool[Any], arguments: object, context: ToolContext) -> Ok | Hint | Err:
    try:
        async with asyncio.timeout(seconds) as clock:
            return await tool.run(arguments, context)
    except Hinted as hinted:
        return hinted.hint
    except Erred as erred:
        return erred.err
    except TimeoutError:
        if not clock.expired():
            raise
    doubt = "" if tool.idempotent else " It may have happened, or may still happen."
    return Err(err_kind="timeout", message=f"{tool.name} was stopped at its limit of {seconds:g} seconds.{doubt}")
