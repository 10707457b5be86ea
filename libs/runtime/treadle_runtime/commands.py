"""Stores a command, then waits briefly to hear what its thread's owner made of it."""

import asyncio
import uuid
from typing import Any

from nats.aio.msg import Msg

from treadle_contracts.problems import Refused
from treadle_contracts.threads import Input, Receipt
from treadle_runtime.service import Service

PATIENCE_SECONDS = 2


class Commands:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._inbox = service.connection.new_inbox()
        self._waiting: dict[str, asyncio.Future[Receipt]] = {}

    async def listen(self) -> None:
        await self._service.connection.subscribe(f"{self._inbox}.*", cb=self._hear)

    async def send(self, command: Input[Any]) -> int | None:
        """Returns the position of its commit, or None if it is stored and not yet decided. Raises its refusal."""
        reply_to = f"{self._inbox}.{uuid.uuid4().hex}"
        answered = self._waiting[reply_to] = asyncio.Future[Receipt]()
        try:
            await self._service.queues.send(command.model_copy(update={"reply_to": reply_to}))
            self._service.crashes.passing("command.after_store")
            await asyncio.wait([answered], timeout=PATIENCE_SECONDS)
        finally:
            del self._waiting[reply_to]
        if not answered.done():
            return None
        if (receipt := answered.result()).problem:
            raise Refused.of(receipt.problem)
        return receipt.position

    async def _hear(self, message: Msg) -> None:
        if (answered := self._waiting.get(message.subject)) and not answered.done():
            answered.set_result(Receipt.model_validate_json(message.data))
