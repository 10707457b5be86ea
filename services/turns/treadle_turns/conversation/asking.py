"""Makes the model call that a conversation is waiting for."""

import asyncio
import os
from dataclasses import dataclass

from treadle_contracts.conversations import ConversationEvent, ConversationInput
from treadle_contracts.models import CallModel, ModelAnswered, ModelErred
from treadle_runtime.executor import Job
from treadle_runtime.host import Host
from treadle_runtime.queues import Queues
from treadle_runtime.settings import Settings
from treadle_turns.conversation.prompt import model_request
from treadle_turns.conversation.state import Conversation
from treadle_turns.conversation.streaming import Deltas
from treadle_turns.models.client import Models


@dataclass(frozen=True)
class Asking:
    host: Host[Conversation, ConversationInput, ConversationEvent]
    models: Models
    queues: Queues
    settings: Settings

    async def call_model(self, job: Job[CallModel]) -> ModelAnswered | ModelErred:
        effect = job.effect
        conversation = await self.host.state(effect.thread, at_least=effect.sequence)
        turn = conversation.turn
        if not turn or effect.sequence not in turn.awaiting:
            return ModelErred(code="cancelled", message="The turn ended before the model was called.")

        request = model_request(conversation, turn.job)
        if request.model.name != self.settings.model:
            return ModelErred(code="bad_request", message=f"The model {request.model.name} is no longer configured.")
        # An address can change, and can hold a password, so like the key it is looked up now and never recorded.
        request = request.model_copy(
            update={"model": request.model.model_copy(update={"url": self.settings.model_url})}
        )
        secret = request.model.secret
        key = os.environ.get(secret) if secret else None
        if secret and not key:
            return ModelErred(
                code="unauthorized", message=f"The secret {secret} is not set where the turn engine runs."
            )

        call = self.models.prepare(request, key, effect.id)
        try:
            async with Deltas(self.queues, effect.thread, effect.sequence, turn, conversation.parent) as deltas:
                outcome = await call.run(deltas.add if turn.job == "chat" else lambda _part, _text: None)
        except asyncio.CancelledError:
            if not job.withdrawn:
                raise
            return ModelErred(code="cancelled", message="The call was cancelled.", usage=call.usage())
        return outcome.model_copy(update={"restarted": job.again}) if isinstance(outcome, ModelAnswered) else outcome
