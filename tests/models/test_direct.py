"""What only the direct path does: it reads the bytes itself, and keeps its own connections."""

import asyncio
import json
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.models.asking import QUESTION, delta, finish, happens
from treadle.testing import Gate, Reply
from treadle_contracts.models import ModelChoice, ModelRequest
from treadle_turns.models.client import Models
from treadle_turns.models.event_stream import MAX_EVENT_BYTES, EventStream
from treadle_turns.models.wire import request_body


def frame(chunk: dict) -> bytes:
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode()


def request_to(url: str | None, name: str = "openai/any") -> ModelRequest:
    return ModelRequest(model=ModelChoice(name=name, url=url), system="", messages=(QUESTION,))


async def ask(models: Models, request: ModelRequest, key: str | None = None):
    return await models.prepare(request, key).run(lambda part, text: None)


async def ask_handler(models: Models, handler, times: int = 1) -> list:
    app = web.Application()
    app.router.add_post("/v1/chat/completions", handler)
    async with TestServer(app) as server:
        request = request_to(f"http://127.0.0.1:{server.port}/v1/?api-version=1")
        return [await ask(models, request) for _ in range(times)]


def test_events_are_the_same_wherever_the_network_splits_them():
    stream = (
        '\ufeffdata: {"a": "é🐧\u2028"}\n\n: a comment\n\nevent: x\r\ndata:{"b":\r\ndata: 2}\r\n\r\ndata: [DONE]\n\n'
    ).encode()
    for at in range(len(stream) - 1):
        events = EventStream()
        assert events.add(stream[:at]) + events.add(stream[at:]) == [{"a": "é🐧\u2028"}, {"b": 2}]
        assert events.done


async def test_what_is_sent_is_the_request_body_with_an_idempotency_key(models, scripted):
    scripted.script = [Reply("Three.")]
    await models.prepare(request_to(scripted.url), None, "effect-1").run(lambda part, text: None)

    assert scripted.requests == [request_body(request_to(scripted.url))]
    assert scripted.headers[0]["idempotency-key"] == "effect-1"
    assert "authorization" not in scripted.headers[0]


@pytest.mark.parametrize(
    ("chunks", "code"),
    [
        ([delta(content="said done, but never why")], "cut_stream"),
        ([delta(content="Hi"), b"data: {broken\n\n", finish()], "server_error"),
        ([delta(content="Hi"), b"data: [1]\n\n", finish()], "server_error"),
        ([{"choices": ["Hi"]}, finish()], "server_error"),
        ([delta(content=7), finish()], "server_error"),
        ([delta(tool_calls=["query"]), finish()], "server_error"),
        ([delta(content="Hi"), finish("error")], "server_error"),
        ([b"data: " + b"x" * 2 * MAX_EVENT_BYTES], "server_error"),
    ],
)
async def test_a_malformed_stream_is_a_typed_error(direct, chunks, code):
    assert (await direct.ask(Reply(chunks=chunks))).code == code


async def test_a_stream_cut_inside_a_frame_is_a_cut_stream(direct):
    erred = await direct.ask(Reply(chunks=[delta(content="Hi"), frame(finish())[:20]], cut=True))

    assert erred.code == "cut_stream"


async def test_a_last_frame_needs_no_blank_line(direct):
    answered = await direct.ask(Reply(chunks=[delta(content="Hi"), frame(finish()).strip()], cut=True))

    assert answered.message.text == "Hi"


async def test_content_in_blocks_and_streamed_reasoning_details_are_joined(direct):
    def detail(**fields):
        return delta(reasoning_details=[{"type": "reasoning.text", "index": 0, **fields}])

    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    blocks = delta(content=[thinking, {"type": "text", "text": "Hi"}])
    answered = await direct.ask(
        Reply(chunks=[detail(text="H"), detail(text="m"), detail(signature="s"), blocks, finish()])
    )

    assert (answered.message.reasoning, answered.message.text) == ("Hm.", "Hi")
    assert answered.message.provider_fields == {
        "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Hm", "signature": "s"}]
    }


@pytest.mark.parametrize(("last", "expected"), [([], "cut_stream"), ([finish()], "stop")])
async def test_a_lost_connection_spoils_only_an_unfinished_reply(models, last, expected):
    async def drop(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b"".join(map(frame, [delta(content="Hi"), *last])))
        await heard.wait()
        request.transport.close()
        return response

    heard, app = asyncio.Event(), web.Application()
    app.router.add_post("/chat/completions", drop)
    async with TestServer(app) as server:
        call = models.prepare(request_to(f"http://127.0.0.1:{server.port}"), None)
        outcome = await call.run(lambda part, text: heard.set())

    assert (getattr(outcome, "code", None) or outcome.finish_reason, outcome.usage.estimated) == (expected, True)


async def test_a_kept_connection_that_the_server_drops_is_passed_over(models):
    used = []

    async def once_per_connection(request):
        if request.transport in used:
            request.transport.close()
        used.append(request.transport)
        return web.Response(body=frame(delta(content="Hi")) + frame(finish()), content_type="text/event-stream")

    answers = await ask_handler(models, once_per_connection, times=2)

    assert [answered.message.text for answered in answers] == ["Hi", "Hi"]
    assert used[0] is used[1] is not used[2]


async def test_a_server_that_does_not_stream_is_understood(models):
    async def whole(request):
        message = {"content": request.query["api-version"]}
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})

    [answered] = await ask_handler(models, whole)

    assert answered.message.text == "1"


@pytest.mark.parametrize(
    "response",
    [{"text": "<html>", "content_type": "text/html"}, {"status": 307, "headers": {"Location": "/elsewhere"}}],
    ids=["web page", "redirect"],
)
async def test_a_url_that_is_no_endpoint_is_not_retried(models, response):
    async def other(request):
        return web.Response(**response)

    [erred] = await ask_handler(models, other)

    assert erred.code == "misconfigured"
    assert "TREADLE_MODEL_URL" in erred.message


async def test_a_key_that_cannot_be_a_header_is_not_quoted(direct):
    erred = await replace(direct, key="first\nsecond").ask(Reply("Never sent."))

    assert erred.code == "misconfigured"
    assert "second" not in erred.message


async def test_a_local_model_with_no_server_says_what_to_do(models):
    assert "treadle up" in (await ask(models, request_to(None, "local/any"))).message


async def test_calls_do_not_queue_for_connections(models, scripted):
    gates = [Gate() for _ in range(150)]
    scripted.script = [Reply("one two", hold=gate) for gate in gates]
    calls = asyncio.gather(*(ask(models, request_to(scripted.url)) for _ in gates))

    assert await happens(gates[-1].reached)
    for gate in gates:
        gate.open()
    assert {answered.message.text for answered in await calls} == {"one two"}


async def test_an_answer_under_a_schema_is_not_taken_for_a_constrained_reply(models, scripted):
    scripted.script = [Reply('{"answer": "42"}')]
    model = ModelChoice(name="openai/scripted", url=scripted.url, capabilities=["structured_output"])
    request = ModelRequest(model=model, system="", messages=(QUESTION,), output_schema={"type": "object"})

    assert (await models.prepare(request, None).run(lambda part, text: None)).message.text == '{"answer": "42"}'


def test_the_most_that_a_call_can_cost_takes_a_token_for_each_byte_at_the_dearest_rate(models):
    model = ModelChoice(name="anthropic/claude-sonnet-4-5", max_output_tokens=1000)
    request = ModelRequest(model=model, system="🐧" * 10_000, messages=(QUESTION,))

    assert models.prepare(request, None).most_usd() == pytest.approx((41_000 * 3.75 + 1000 * 15) / 1e6, rel=0.01)
