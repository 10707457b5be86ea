"""Resolves a turn's configuration when its command is taken."""

from treadle_contracts.conversations import Configured, ConversationInput, TurnConfig
from treadle_contracts.models import ModelChoice
from treadle_contracts.threads import Input
from treadle_runtime.registry import Registry
from treadle_runtime.settings import Settings
from treadle_turns.conversation.instructions import INSTRUCTIONS
from treadle_turns.conversation.state import Conversation


class Configuration:
    def __init__(self, settings: Settings, registry: Registry) -> None:
        self._settings = settings
        self._registry = registry

    async def consult(self, conversation: Conversation, received: Input[ConversationInput]) -> Input[ConversationInput]:
        if not isinstance(received.body, Configured):
            return received
        config = TurnConfig(
            model=self._model(),
            instructions=INSTRUCTIONS,
            tools=await self._registry.tools(),
            max_steps=self._settings.max_steps,
            model_retries=self._settings.model_retries,
        )
        changed = None if config == conversation.config else config
        return received.model_copy(update={"body": received.body.model_copy(update={"config": changed})})

    def _model(self) -> ModelChoice | None:
        settings = self._settings
        if not settings.model:
            return None
        local = settings.model.startswith("local/")
        return ModelChoice(
            name=settings.model,
            secret=settings.model_secret,
            tool_calling=settings.model_tool_calling or ("constrained" if local else "native"),
        )
