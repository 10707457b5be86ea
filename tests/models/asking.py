"""One call to the scripted model, and the chunks that bent streams are built from."""

import asyncio
import threading
from dataclasses import dataclass, field

from treadle.testing import Refusal, Reply, ScriptedModel
from treadle_contracts.models import ModelAnswered, ModelChoice, ModelErred, ModelRequest, UserMessage
from treadle_contracts.tools import ToolSpec
from treadle_turns.models.client import ModelCall, Models

QUESTION = UserMessage(text="How many?")
QUERY = ToolSpec(
    name="query",
    description="Run one SELECT.",
    parameters={"type": "object", "properties": {"sql": {"type": "string"}}, "required": ["sql"]},
    service="tools",
    idempotent=True,
    basic=True,
)


@dataclass
class Endpoint:
    models: Models
    server: ScriptedModel
    name: str
    key: str | None = "a-test-key"
    tool_calling: str = "native"
    deltas: list[tuple[str, str]] = field(default_factory=list)

    def prepare(self, reply: Reply | Refusal, messages=(QUESTION,)) -> ModelCall:
        self.server.script, self.deltas = [reply], []
        model = ModelChoice(name=self.name, url=self.server.url, tool_calling=self.tool_calling)
        request = ModelRequest(model=model, system="Be brief.", messages=messages, tools=(QUERY,))
        return self.models.prepare(request, self.key, idempotency_key="effect-1")

    async def ask(self, reply: Reply | Refusal, messages=(QUESTION,)) -> ModelAnswered | ModelErred:
        return await self.prepare(reply, messages).run(self.on_delta)

    def on_delta(self, part: str, text: str) -> None:
        self.deltas.append((part, text))

    def streamed(self, part: str = "text") -> str:
        return "".join(text for kind, text in self.deltas if kind == part)


def delta(**fields) -> dict:
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": None}]}


def fragment(name=None, arguments=None, **fields) -> dict:
    function = {key: value for key, value in [("name", name), ("arguments", arguments)] if value is not None}
    return delta(tool_calls=[{**fields, "function": function}])


def finish(reason: str = "stop") -> dict:
    return {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


async def happens(event: threading.Event) -> bool:
    return await asyncio.to_thread(event.wait, 30)
