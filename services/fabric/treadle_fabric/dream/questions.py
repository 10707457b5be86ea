"""A dream asks a chat model as a person would: by calling `call_llm`. So budgets, limits and policies hold."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime

from treadle_contracts.conversations import ConversationCommit, events
from treadle_contracts.conversations.commands import CallTool
from treadle_contracts.dreams import DREAMER, TakeDreamStep
from treadle_contracts.identity import Principal
from treadle_contracts.threads import CommandRefused, Input
from treadle_contracts.tools import Ok
from treadle_contracts.values import digest, storable
from treadle_fabric.dream.rules import questions_of
from treadle_runtime.service import Service

_POLL_SECONDS = 0.05


class Questions:
    """The conversation's log is the tally, so a step that is run again finds its answers and keeps to the budget."""

    def __init__(self, service: Service, tenant: str, step: TakeDreamStep) -> None:
        self._service = service
        self._thread = questions_of(tenant, step.dream_id)
        self._budget = step.max_model_calls
        self._position = 0
        self._asked: set[str] = set()
        self._answers: dict[str, str | None] = {}

    def __len__(self) -> int:
        return len(self._asked)

    async def ask(self, prompt: str, *, system: str = "") -> str | None:
        id = f"call_{digest(*storable([system, prompt]))}"
        # After one failure the model is left alone, or one that is down would cost every question its retries.
        if id not in self._asked and len(self._asked) < self._budget and None not in self._answers.values():
            await self._send(id, CallTool(name="call_llm", arguments=storable({"prompt": prompt, "system": system})))
        if id in self._asked and id not in self._answers:
            await self._wait(id)
        return self._answers.get(id)

    async def _send(self, id: str, call: CallTool) -> None:
        principal = Principal(tenant=self._thread.tenant, user=DREAMER, capabilities=("tools.call",))
        command = Input[CallTool](id=id, thread=self._thread, at=datetime.now(UTC), principal=principal, body=call)
        await self._service.queues.send(command)
        self._asked.add(id)

    async def _wait(self, id: str) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._service.settings.model_timeout_seconds):
                while id not in self._answers:
                    await asyncio.sleep(_POLL_SECONDS)
                    await self.read()
        self._answers.setdefault(id, None)

    async def read(self) -> None:
        async for position, commit in self._service.log.read(self._thread, ConversationCommit, after=self._position):
            self._position = position
            for recorded in commit.events:
                match recorded.data:
                    case events.ToolCallRequested(call_id=id):
                        self._asked.add(id)
                    case events.ToolCallFinished(call_id=id, result=result):
                        self._answers[id] = result.text if isinstance(result, Ok) else None
                    case events.ApprovalRequested(call_id=id) | CommandRefused(command_id=id):
                        self._answers[id] = None  # Nobody is there to approve.
