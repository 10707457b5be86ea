"""Offering tools: their specs go into the log, and their calls come off the service's queue."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from treadle_contracts.datasets import Table
from treadle_contracts.identity import Principal
from treadle_contracts.models import ModelCapability
from treadle_contracts.problems import Refused
from treadle_contracts.skills import Skill
from treadle_contracts.tools import Err, Hint, Ok, RunTool, ToolAnswered, ToolSpec, mend_arguments
from treadle_contracts.values import MAX_NESTING, nests_too_deeply, storable
from treadle_runtime.executor import Job
from treadle_runtime.outages import OUTAGES

logger = logging.getLogger(__name__)
A = TypeVar("A", bound=BaseModel)


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    principal: Principal
    tables: tuple[Table, ...]
    """Those attached to the conversation."""
    skills: tuple[Skill, ...] = ()
    key: str
    """The same each time that this call is run, and for no other call."""
    job: Job[RunTool] | None = None
    """For a tool of the service that owns the calling thread."""


class Hinted(Exception):
    """Answers the call with a hint, from however deep in a tool."""

    def __init__(self, hint: Hint) -> None:
        super().__init__(hint.message)
        self.hint = hint


@dataclass(frozen=True, kw_only=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[A, ToolContext], Awaitable[Ok | Hint | Err]]
    idempotent: bool
    needs_tables: bool = False
    needs: tuple[ModelCapability, ...] = ()

    def spec(self, service: str) -> ToolSpec:
        return ToolSpec.of(
            self.name,
            self.description,
            self.arguments,
            service=service,
            idempotent=self.idempotent,
            needs_tables=self.needs_tables,
            needs=self.needs,
        )


class Toolbox:
    """Holds every tool of a service to the contract: whatever happens, the answer is `Ok`, `Hint` or `Err`."""

    def __init__(self, *tools: Tool[Any]) -> None:
        self._tools = {tool.name: tool for tool in tools}

    async def run(self, job: Job[RunTool]) -> ToolAnswered:
        call = job.work
        try:
            result = await self._run(
                call,
                ToolContext(
                    principal=call.principal, tables=call.tables, skills=call.skills, key=job.effect.id, job=job
                ),
            )
        except Hinted as hinted:
            result = hinted.hint
        except Refused as refused:
            result = Err(err_kind="unavailable", message=refused.problem.detail)
        except OUTAGES:
            raise
        except Exception as error:
            logger.exception("The tool %s failed", call.name)
            result = Err(
                err_kind="internal", message=f"{call.name} failed ({type(error).__name__}). See the service log."
            )
        return ToolAnswered(result=storable(result.model_dump()))

    async def _run(self, call: RunTool, context: ToolContext) -> Ok | Hint | Err:
        if (tool := self._tools.get(call.name)) is None:
            return Err(err_kind="unavailable", message=f"{call.name} is no longer offered.")
        try:
            arguments = tool.arguments.model_validate(call.arguments, extra="forbid")
        except ValidationError as error:
            return mend_arguments(tool.name, tool.arguments, error)
        result = await tool.run(arguments, context)
        if isinstance(result, Ok) and nests_too_deeply([list(result.rows), result.data]):
            return Hint(hint_kind="schema", message=f"The result nests over {MAX_NESTING} levels deep. Ask for less.")
        return result
