"""Offers the platform's custom tools to every tenant, and a tenant's own to it alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from treadle_contracts.custom_tools import CustomTool
from treadle_contracts.tools import Toolset, ToolSpec
from treadle_runtime.outages import persist
from treadle_runtime.secrets import Secrets
from treadle_runtime.service import Service
from treadle_runtime.settings import SettingsError
from treadle_runtime.tools import Tool
from treadle_tools.custom.loading import configured, installed, load
from treadle_tools.custom.running import Runner
from treadle_tools.sql.selector import Selector


@dataclass(frozen=True)
class CustomTools:
    SOURCE = "custom"

    service: Service
    toolsets: Mapping[Toolset, Mapping[str, Tool[Any]]]

    @classmethod
    def load(cls, service: Service, selector: Selector) -> Self:
        settings, toolsets = service.settings, {}
        runner = Runner(Secrets(settings.secrets_dir), selector)
        loaders = {None: {**installed(), **configured("tool_modules", settings.tool_modules)}} | {
            tenant: configured(f"tenants.{tenant}.tool_modules", own.tool_modules)
            for tenant, own in settings.tenants.items()
        }
        for tenant, each in loaders.items():
            if tools := {name: _as_tool(custom, runner) for name, custom in load(each).items()}:
                toolsets[Toolset(service=service.name, source=cls.SOURCE, name="tools", tenant=tenant)] = tools
        return cls(service, toolsets)

    def tool(self, toolset: Toolset, spec: ToolSpec) -> Tool[Any] | None:
        return self.toolsets.get(toolset, {}).get(spec.name)

    async def register(self) -> None:
        """After the built-in tools, whose names these must not take."""
        registry, service = self.service.registry, self.service.name
        # Checked before anything is registered, so that a replica which cannot start leaves the others their tools.
        holders = await persist(partial(registry.holders, None)) if self.toolsets else {}
        taken = {name: holder for name, holder in holders.items() if not holder.source}
        for toolset, tools in self.toolsets.items():
            if clashes := sorted(tools.keys() & taken):
                raise SettingsError(
                    f"{toolset}: the name {name} is taken by a tool of {taken[name]}. Rename the function."
                    for name in clashes
                )
            if not toolset.tenant:
                taken |= dict.fromkeys(tools, toolset)
        await persist(partial(registry.retain, service, self.SOURCE, self.toolsets))
        for toolset, tools in self.toolsets.items():
            await persist(partial(registry.register, toolset, tuple(tool.spec(service) for tool in tools.values())))


def _as_tool(custom: CustomTool[..., Any], runner: Runner) -> Tool[Any]:
    return Tool(
        name=custom.name,
        description=custom.description,
        arguments=custom.arguments,
        run=partial(runner.run, custom),
        idempotent=custom.idempotent,
        timeout_seconds=custom.timeout_seconds,
    )
