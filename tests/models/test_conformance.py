"""What must hold on the direct path and through LiteLLM alike."""

import asyncio
import socket
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from tests.models.asking import QUESTION, delta, finish, fragment, happens
from treadle.testing import Call, Gate, Refusal, Reply
from treadle_contracts.models import ToolMessage
from treadle_contracts.spend import Usage
from treadle_turns.models.assembly import MAX_CALLS, MAX_REPLY_CHARACTERS
from treadle_turns.models.client import Models

A, B = '{"sql": "a"}', '{"sql": "b"}'
BENT_CALLS = {
    "one id for both": [fragment("query", A, index=0, id="x"), fragment("query", B, index=1, id="x")],
    "one index for both": [fragment("query", A, index=0, id="x"), fragment("query", B, index=0, id="y")],
    "one id and index for both": [fragment("query", A, index=0, id="x"), fragment("query", B, index=0, id="x")],
    "odd ids": [fragment("query", A, index=0, id="functions.query:0"), fragment("query", B, index=1, id="é /*")],
    "no ids": [fragment("query", A, index=0), fragment("query", B, index=1)],
    "no indexes": [
        fragment("query", A[:4], id="x"), fragment(None, A[4:]), fragment("query", "", id="y"), fragment(None, B),
    ],
    "no indexes, interleaved": [
        fragment("query", "", id="x"), fragment("query", "", id="y"),
        fragment(None, A, id="x"), fragment(None, B, id="y"),
    ],
    "neither ids nor indexes": [fragment("query", A), fragment("query", B)],
    "indexes with gaps": [fragment("query", A, index=3, id="x"), fragment("query", B, index=900, id="y")],
    "a new id on each fragment": [
        fragment("query", A[:4], index=0, id="1"), fragment(None, A[4:], index=0, id="2"),
        fragment("query", B, index=1, id="3"),
    ],
    "the name on each fragment": [
        fragment("query", A[:4], index=0, id="x"), fragment("query", A[4:], index=0, id="x"),
        fragment("query", "", index=0, id="x"), fragment("query", B, index=1, id="y"),
    ],
    "the name in pieces": [
        fragment("qu", None, index=0, id="x"), fragment("ery", A, index=0), fragment("query", B, index=1, id="y"),
    ],
    "a call sent again at its end": [
        fragment("query", A, index=0, id="x"), fragment("query", A, index=0, id="x"),
        fragment("query", B, index=1, id="y"),
    ],
    "a placeholder first": [
        fragment("query", "{}", index=0, id="x"), fragment(None, A, index=0), fragment("query", B, index=1, id="y"),
    ],
    "arguments as objects": [
        fragment("query", {"sql": "a"}, index=0, id="x"), fragment("query", {"sql": "b"}, index=1, id="y"),
    ],
    "interleaved characters": [
        fragment("query", "", index=0, id="x"), fragment("query", "", index=1, id="y"),
        *(fragment(None, text[at], index=index) for at in range(len(A)) for index, text in enumerate([A, B])),
    ],
}  # fmt: skip


async def test_text_and_reasoning_stream_and_add_up_to_the_answer(endpoint):
    answered = await endpoint.ask(Reply("There are three.", reasoning="Count them.", usage=(12, 7)))

    assert (answered.message.text, answered.message.reasoning) == ("There are three.", "Count them.")
    assert (endpoint.streamed("text"), endpoint.streamed("reasoning")) == ("There are three.", "Count them.")
    assert (answered.finish_reason, answered.usage) == ("stop", Usage(input_tokens=12, output_tokens=7, cost_usd=None))


async def test_the_provider_gets_the_prompt_the_tools_and_the_key(endpoint):
    await endpoint.ask(Reply("Three."))

    [body], [headers] = endpoint.server.requests, endpoint.server.headers
    assert body["model"] == "scripted"
    assert body["messages"] == [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "How many?"}]
    assert [tool["function"]["name"] for tool in body["tools"]] == ["query"]
    assert headers["authorization"] == "Bearer a-test-key"


async def test_openais_key_is_not_sent_to_another_url(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "only-for-openai")
    await replace(endpoint, key=None).ask(Reply("Three."))

    assert "only-for-openai" not in str(list(endpoint.server.headers[0].values()))


async def test_parallel_calls_come_back_as_written(endpoint):
    answered = await endpoint.ask(Reply(calls=[Call("query", A, "x"), Call("query", '{"sql": ', "y")]))

    assert [(call.id, call.arguments) for call in answered.message.calls] == [("x", A), ("y", '{"sql":')]
    assert answered.finish_reason == "tool_calls"


@pytest.mark.parametrize("chunks", BENT_CALLS.values(), ids=BENT_CALLS)
async def test_each_call_in_a_bent_stream_keeps_its_own_arguments(endpoint, chunks):
    answered = await endpoint.ask(Reply(chunks=[*chunks, finish("stop")]))

    assert [(call.name, call.arguments) for call in answered.message.calls] == [("query", A), ("query", B)]
    assert answered.finish_reason == "tool_calls"

    results = [ToolMessage(call_id=call.id, text="1") for call in answered.message.calls]
    assert (await endpoint.ask(Reply("Two."), (QUESTION, answered.message, *results))).message.text == "Two."


async def test_opaque_fields_go_back_verbatim(endpoint):
    signed = {"google": {"thought_signature": "c2ln+/=="}}
    details = [{"type": "reasoning.encrypted", "data": "b3BhcXVl", "index": 0}]
    chunks = [
        delta(reasoning_content="Hm.", reasoning_details=details),
        fragment("query", A, index=0, id="x", extra_content=signed),
        finish("tool_calls"),
    ]
    answered = await endpoint.ask(Reply(chunks=chunks))
    await endpoint.ask(Reply("One."), (QUESTION, answered.message, ToolMessage(call_id="x", text="1")))

    sent_back = endpoint.server.requests[1]["messages"][2]
    assert sent_back["tool_calls"][0]["extra_content"] == signed
    assert (sent_back["reasoning_details"], sent_back["reasoning_content"]) == (details, "Hm.")


@pytest.mark.parametrize(
    "reply",
    [Reply("one two three", cut=True), Reply(calls=[Call("query", A)], cut=True)],
    ids=["text", "call"],
)
async def test_a_cut_stream_is_not_taken_for_a_finished_one(endpoint, reply):
    erred = await endpoint.ask(reply)

    assert (erred.code, erred.retryable, erred.usage.estimated) == ("cut_stream", True, True)
    assert erred.usage.output_tokens > 0


async def test_a_call_cut_by_length_says_so(endpoint):
    answered = await endpoint.ask(Reply(calls=[Call("query", '{"sql": "SEL')], finish_reason="length"))

    assert answered.finish_reason == "length"


async def test_a_filtered_reply_is_not_retried_as_an_empty_one(endpoint):
    assert (await endpoint.ask(Reply(finish_reason="content_filter"))).finish_reason == "content_filter"


@pytest.mark.parametrize("text", ["", " \n"])
async def test_an_empty_reply_is_worth_another_try(endpoint, text):
    erred = await endpoint.ask(Reply(text))

    assert (erred.code, erred.retryable, erred.usage.input_tokens) == ("empty_reply", True, 10)


@pytest.mark.parametrize(("status", "code"), [(503, "server_error"), (429, "rate_limited")])
async def test_an_error_frame_ends_the_stream(endpoint, status, code):
    error = {"error": {"message": "The engine is overloaded", "code": status}}
    erred = await endpoint.ask(Reply(chunks=[delta(content="So far"), error, finish()]))

    assert (erred.code, erred.usage.estimated) == (code, True)
    assert "The engine is overloaded" in erred.message


@pytest.mark.parametrize(
    ("status", "said", "code"),
    [
        (400, "Unknown parameter", "bad_request"),
        (400, "This model's maximum context length is 8192 tokens", "context_length"),
        (400, "the request exceeds the available context size", "context_length"),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", "context_length"),
        (401, "Incorrect API key", "unauthorized"),
        (403, "Not for this project", "unauthorized"),
        (404, "No such model", "misconfigured"),
        (429, "Slow down", "rate_limited"),
        (500, "Oops", "server_error"),
        (503, "Loading model", "server_error"),
    ],
)
async def test_a_refusal_is_typed_and_tried_once(endpoint, status, said, code):
    erred = await endpoint.ask(Refusal(status, said))

    assert (erred.code, erred.usage, len(endpoint.server.requests)) == (code, None, 1)
    assert said in erred.message
    assert endpoint.name in erred.message


@pytest.mark.parametrize(("header", "seconds"), [(7, 7), (0.5, 0.5), (-3, 0), ("nan", None), ("soon", None)])
async def test_retry_after_is_read_as_seconds(endpoint, header, seconds):
    assert (await endpoint.ask(Refusal(429, "Slow down", header))).retry_after_seconds == seconds


async def test_retry_after_is_read_as_a_date(endpoint):
    date = format_datetime(datetime.now(UTC) + timedelta(hours=2), usegmt=True)

    assert 3600 < (await endpoint.ask(Refusal(503, "Back later", date))).retry_after_seconds <= 7200


async def test_an_echoed_key_is_redacted(endpoint, monkeypatch):
    monkeypatch.setenv("SOME_PROVIDER_API_KEY", "from-the-environment")
    erred = await endpoint.ask(Refusal(401, f"Neither a-test-key nor from-the-environment is right\x00 {'x' * 9000}"))

    assert "Neither [redacted] nor [redacted] is right\ufffd" in erred.message
    assert len(erred.message) < 1000


async def test_a_model_that_is_down_is_unreachable(endpoint):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        endpoint.server.url = f"http://{address}/v1"
        erred = await endpoint.ask(Reply("Never sent."))

    assert (erred.code, erred.retryable, erred.usage) == ("unreachable", True, None)
    assert address in erred.message


async def test_silence_times_out_and_hangs_up(endpoint):
    await endpoint.ask(Reply("Whatever is loaded on first use now is."))
    gate = Gate()
    async with Models(timeout_seconds=1) as impatient:
        erred = await replace(endpoint, models=impatient).ask(Reply("one two", hold=gate))

        assert erred.code == "timeout"
        assert await happens(gate.abandoned)


async def test_cancelling_hangs_up_and_leaves_an_estimate(endpoint):
    gate, heard = Gate(), asyncio.Event()
    call = endpoint.prepare(Reply("Antidisestablishmentarianism is long.", hold=gate))
    running = asyncio.create_task(call.run(lambda part, text: heard.set()))
    await heard.wait()
    running.cancel()

    assert await happens(gate.abandoned)
    with pytest.raises(asyncio.CancelledError):
        await running
    assert (call.usage().estimated, call.usage().output_tokens) == (True, 8)
    assert call.usage().input_tokens > 0


async def test_missing_usage_is_estimated_and_marked(endpoint):
    usage = (await endpoint.ask(Reply("x" * 400, usage=None))).usage

    assert (usage.estimated, usage.output_tokens, usage.cost_usd) == (True, 100, None)


async def test_cached_and_reasoning_tokens_are_counted(endpoint):
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 20,
        "total_tokens": 120,
        "prompt_tokens_details": {"cached_tokens": 60},
        "completion_tokens_details": {"reasoning_tokens": 5},
    }
    answered = await endpoint.ask(Reply(chunks=[delta(content="Hi"), finish(), {"choices": [], "usage": usage}]))

    assert answered.usage == Usage(input_tokens=100, output_tokens=20, cached_tokens=60, reasoning_tokens=5)


async def test_awkward_text_arrives_whole_and_storable(endpoint):
    pieces = ["a\x00b \ud83d", "\udc27 \udc00 \u2028\n\ndata: [DONE]\r\n", "é\ud83d"]
    call = fragment("query", '{"sql": "\x00\ud800"}', index=0, id="x\x00")
    answered = await endpoint.ask(Reply(chunks=[*(delta(content=piece) for piece in pieces), call, finish()]))

    assert answered.message.text == endpoint.streamed() == "a\ufffdb 🐧 \ufffd \u2028\n\ndata: [DONE]\r\né\ufffd"
    assert (answered.message.calls[0].id, answered.message.calls[0].arguments) == ("x\ufffd", '{"sql": "\ufffd\ufffd"}')


async def test_endless_text_is_stopped(endpoint):
    chunks = [delta(content=f"{number:50000}") for number in range(100)]
    answered = await endpoint.ask(Reply(chunks=chunks, cut=True))

    assert answered.finish_reason == "length"
    assert MAX_REPLY_CHARACTERS <= len(answered.message.text) < 2 * MAX_REPLY_CHARACTERS


async def test_endless_calls_are_stopped(endpoint):
    answered = await endpoint.ask(Reply(calls=[Call("query", A)] * (MAX_CALLS + 5)))

    assert (answered.finish_reason, len(answered.message.calls)) == ("length", MAX_CALLS)
