"""Resolves a turn's configuration."""

from treadle_contracts.agents import Choices, Limits, Parent, TurnConfig
from treadle_contracts.models import ModelChoice
from treadle_runtime.secrets import Secrets
from treadle_runtime.service import Service
from treadle_turns.agents.connections import Connection, connect
from treadle_turns.agents.defaults import INSTRUCTIONS
from treadle_turns.agents.model_table import ModelTable


class Resolver:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def connection(self, tenant: str, choice: ModelChoice) -> Connection:
        """Raises `NoConnection`."""
        settings = self._service.settings
        return await connect(ModelTable.of_platform(settings, {}), Secrets(settings.secrets_dir), tenant, choice.name)

    async def resolve(self, tenant: str, standing: Choices, asked: Choices, parent: Parent | None) -> TurnConfig:
        settings, bare = self._service.settings, parent.bare_instructions if parent else None
        calling = settings.model_tool_calling or (
            "constrained" if (settings.model or "").startswith("local/") else "native"
        )
        models = (
            (ModelChoice(name=settings.model, secret=settings.model_secret, tool_calling=calling),)
            if settings.model
            else ()
        )
        own = (layer for layer in (standing.approvals, asked.approvals) if layer)
        return TurnConfig(
            choices=standing.overlaid(asked),
            models={"chat": models},
            instructions=INSTRUCTIONS if bare is None else bare,
            tools=await self._service.registry.tools() if bare is None else (),
            approvals=(*(parent.approvals if parent else ()), *own),
            limits=Limits(max_steps=settings.max_steps, model_retries=settings.model_retries),
        )
