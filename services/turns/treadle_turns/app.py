"""Wires the turn engine."""

from pathlib import Path

from treadle_contracts.conversations import ListMessages
from treadle_contracts.models import CallModel
from treadle_runtime.database import Database
from treadle_runtime.owner import Owner
from treadle_runtime.process import run
from treadle_runtime.service import Service
from treadle_turns.conversation.asking import Asking
from treadle_turns.conversation.configuration import Configuration
from treadle_turns.conversation.kind import CONVERSATION
from treadle_turns.conversation.messages import Messages
from treadle_turns.models.client import Models


async def wire(service: Service) -> None:
    settings = service.settings
    database = await Database.open(service, Path(__file__).with_name("migrations"))
    models = await service.stack.enter_async_context(Models(settings.model_timeout_seconds))
    host = Owner(service, database).host(CONVERSATION, Configuration(settings, service.registry).consult)
    service.execute(CallModel, Asking(host, models, service.queues, settings).call_model, slots=settings.model_slots)
    service.answer(ListMessages, Messages(service, database).list)


def main() -> None:
    run("turns", wire)
