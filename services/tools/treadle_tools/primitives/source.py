"""Offers each primitive to its tenant, as one set of tools: its name, and a pinned name for each version."""

from dataclasses import dataclass
from functools import partial

from treadle_contracts.effects import Done
from treadle_contracts.primitives.events import OfferPrimitive
from treadle_contracts.threads import Thread
from treadle_contracts.tools import Err, Hint, Ok, Toolset, ToolSpec
from treadle_contracts.values import Json
from treadle_runtime.executor import Job
from treadle_runtime.service import Service
from treadle_runtime.tools import Tool, ToolContext
from treadle_tools.primitives.roster import Roster
from treadle_tools.primitives.running import Runner


@dataclass
class PrimitiveTools:
    SOURCE = "primitive"

    service: Service
    roster: Roster
    runner: Runner
    _renewed: bool = False

    def tool(self, toolset: Toolset, spec: ToolSpec) -> Tool[Json]:
        return self._tool(toolset.name, spec.name, spec.description, spec.parameters)

    async def follow(self, job: Job[OfferPrimitive]) -> Done:
        await self.offer(job.thread)
        return Done()

    async def offer(self, thread: Thread) -> None:
        """Looks again afterwards, since it may have written over what another replica made of a later change."""
        service, offered = self.service.name, None
        while (history := await self.roster.host.state(thread)).versions != offered:
            offered, primitive = history.versions, history.versions[0].contract.name
            specs = tuple(
                self._tool(primitive, name, version.contract.description, version.contract.input_schema).spec(service)
                for name, version in history.callable.items()
            )
            toolset = Toolset(service=service, source=self.SOURCE, name=primitive, tenant=thread.tenant)
            await self.service.registry.register(toolset, specs)

    async def renew(self) -> None:
        """Once after a start, since the installation may have gained or lost its sandbox."""
        if not self._renewed:
            for thread in await self.roster.threads():
                await self.offer(thread)
            self._renewed = True

    def _tool(self, primitive: str, name: str, description: str, arguments: Json) -> Tool[Json]:
        return Tool(
            name=name,
            description=description,
            arguments=arguments,
            run=partial(self._run, primitive, name),
            idempotent=True,
            withheld=self.runner.workbench.withheld,
            timeout_seconds=self.runner.timeout_seconds,
            version_of=None if name == primitive else primitive,
        )

    async def _run(self, primitive: str, name: str, arguments: Json, context: ToolContext) -> Ok | Hint | Err:
        """The thread says which code that is, so a retirement holds before the registry has heard of it."""
        if version := (await self.roster.named(context.principal.tenant, primitive)).callable.get(name):
            return await self.runner.call(version, arguments, context)
        return Err(err_kind="unavailable", message=f"{name} has been retired.")
