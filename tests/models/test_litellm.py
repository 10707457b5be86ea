"""What only the path through LiteLLM does. Anthropic's wire format stands for those that are not OpenAI's."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from itertools import pairwise

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.models.asking import QUERY, QUESTION
from treadle_contracts.models import AssistantMessage, ModelChoice, ModelRequest, ToolMessage
from treadle_turns.models.client import Models


def block(index: int, opening: dict, *deltas: dict) -> list[dict]:
    return [
        {"type": "content_block_start", "index": index, "content_block": opening},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


USAGE = {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 1}
EVENTS = [
    {"type": "message_start", "message": {"id": "m", "role": "assistant", "content": [], "usage": USAGE}},
    *block(
        0,
        {"type": "thinking", "thinking": ""},
        {"type": "thinking_delta", "thinking": "Count "},
        {"type": "thinking_delta", "thinking": "them."},
        {"type": "signature_delta", "signature": "c2ln"},
    ),
    *block(1, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Looking."}),
    *block(
        2,
        {"type": "tool_use", "id": "toolu_1", "name": "query", "input": {}},
        {"type": "input_json_delta", "partial_json": '{"sql": '},
        {"type": "input_json_delta", "partial_json": '"a"}'},
    ),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 20}},
    {"type": "message_stop"},
]


@dataclass
class Anthropic:
    models: Models
    events: list[dict]
    url: str = ""
    received: list[tuple[dict, str]] = field(default_factory=list)

    async def answer(self, request: web.Request) -> web.Response:
        self.received.append((await request.json(), request.headers["x-api-key"]))
        text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in self.events)
        return web.Response(text=text, content_type="text/event-stream")

    async def ask(self, *messages):
        model = ModelChoice(name="anthropic/claude-sonnet-4-5", url=self.url)
        request = ModelRequest(model=model, system="Be brief.", messages=messages, tools=(QUERY,))
        return await self.models.prepare(request, None).run(lambda part, text: None)


@pytest.fixture
async def anthropic(models, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-usual-variable")
    mock, app = Anthropic(models, EVENTS), web.Application()
    app.router.add_post("/v1/messages", mock.answer)
    async with TestServer(app) as server:
        mock.url = f"http://127.0.0.1:{server.port}"
        yield mock


async def test_another_wire_format_is_read_and_priced(anthropic):
    answered = await anthropic.ask(QUESTION)

    assert (answered.message.text, answered.message.reasoning) == ("Looking.", "Count them.")
    assert [(call.id, call.arguments) for call in answered.message.calls] == [("toolu_1", '{"sql": "a"}')]
    assert (answered.usage.input_tokens, answered.usage.cached_tokens, answered.usage.output_tokens) == (100, 60, 20)
    assert answered.usage.cost_usd == pytest.approx((40 * 3 + 60 * 0.3 + 20 * 15) / 1e6)
    assert anthropic.received[0][1] == "the-usual-variable"


async def test_signed_thinking_goes_back_as_one_block(anthropic):
    answered = await anthropic.ask(QUESTION)
    await anthropic.ask(QUESTION, answered.message, ToolMessage(call_id="toolu_1", text="1"))

    thinking, text, call = anthropic.received[1][0]["messages"][1]["content"]
    assert thinking == {"type": "thinking", "thinking": "Count them.", "signature": "c2ln"}
    assert (text["text"], call["input"]) == ("Looking.", {"sql": "a"})


async def test_each_request_starts_with_the_one_before_and_marks_its_end_for_the_cache(anthropic):
    history = [QUESTION, (await anthropic.ask(QUESTION)).message, ToolMessage(call_id="toolu_1", text="1")]
    await anthropic.ask(*history)
    await anthropic.ask(*history, AssistantMessage(text="One."), QUESTION)

    bodies = [body for body, _ in anthropic.received]
    for body in bodies:
        for marked in (body["system"][-1], body["messages"][-1]["content"][-1]):
            assert marked.pop("cache_control") == {"type": "ephemeral"}
    for earlier, later in pairwise(bodies):
        assert later | {"messages": later["messages"][: len(earlier["messages"])]} == earlier


@pytest.mark.parametrize("kept", [1, 8, len(EVENTS) - 2])
async def test_a_cut_stream_in_another_format_is_not_reported_as_stop(anthropic, kept):
    anthropic.events = EVENTS[:kept]

    assert (await anthropic.ask(QUESTION)).code == "cut_stream"


async def test_an_error_event_in_another_format_is_worth_another_try(anthropic):
    anthropic.events = [*EVENTS[:8], {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}]
    erred = await anthropic.ask(QUESTION)

    assert erred.code == "server_error"
    assert "Overloaded" in erred.message


async def test_an_unknown_provider_is_not_retried(models):
    request = ModelRequest(model=ModelChoice(name="nonesuch/model"), system="", messages=(QUESTION,))
    erred = await models.prepare(request, None).run(lambda part, text: None)

    assert erred.code == "bad_request"
    assert "nonesuch/model" in erred.message


FIRST_USE = """
import asyncio, sys

outbound = []

def refuse_outbound(event, arguments):
    position = {"socket.getaddrinfo": 0, "socket.connect": 1}.get(event)
    if position is not None and "127.0.0.1" not in str(arguments[position]):
        outbound.append(arguments)
        raise OSError("only loopback is allowed")

sys.addaudithook(refuse_outbound)

from tests.models.asking import Endpoint
from treadle.testing import Reply, ScriptedModel
from treadle_turns.models.client import Models

async def main():
    with ScriptedModel() as server:
        async with Models(60) as models:
            for name in ["openai/gpt-4o", "hosted_vllm/llama-3"]:
                answered = await Endpoint(models, server, name).ask(Reply("Hello.", usage=None))
                print(answered.message.text, "litellm" in sys.modules)
    print(outbound)

asyncio.run(main())
"""


def test_litellm_is_imported_on_first_use_and_calls_nobody(pytestconfig):
    ran = subprocess.run(
        [sys.executable, "-c", FIRST_USE], cwd=pytestconfig.rootpath, env={}, capture_output=True, text=True
    )

    assert ran.stdout.splitlines() == ["Hello. False", "Hello. True", "[]"], ran.stderr
