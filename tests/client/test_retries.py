"""Requests and streams, when connections break and when the server asks for patience."""

import asyncio
import socket
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.support.waiting import eventually
from treadle import Client, Frame, TreadleError
from treadle.sdk.streams import Splice
from treadle.testing import Gate, Reply
from treadle_contracts.display import Delta, display_delta
from treadle_contracts.problems import Refused


async def test_a_message_whose_answer_is_lost_is_sent_again_and_taken_once(relayed, relay, api, conversation, model):
    model.script = [Reply("Hello.")]
    await relayed.conversations.history(conversation)
    relay.answers_to_lose = 2
    frames = [frame async for frame in relayed.conversations.ask(conversation, "Hi")]
    assert relay.sent.count(b"POST ") == 3
    assert frames[-1].data["end_reason"] == "completed"
    assert await api.messages(conversation) == [("user", "Hi"), ("assistant", "Hello.")]


async def test_an_upload_whose_answer_is_lost_is_sent_whole_again_and_stored_once(relayed, relay, pets):
    relay.answers_to_lose = 1
    dataset = await relayed.datasets.upload(pets)
    assert relay.sent.count(pets.read_bytes()) == 2
    assert [entry.id async for entry in relayed.datasets.list()] == [dataset.id]


async def test_a_stream_cut_mid_reply_loses_and_doubles_nothing(relayed, relay, client, conversation, model):
    gate, text = Gate(), "One two three four."
    model.script = [Reply(text, hold=gate)]
    turn, frames = await relayed.conversations.send(conversation, "Count"), []
    async for frame in turn.frames():
        frames.append(frame)
        if frame.type == "text_delta" and not frame.data["offset"]:
            relay.cut()
            relay.answers_to_lose = 1
            gate.open()

    assert b"Last-Event-ID" in relay.sent
    assert text.startswith("".join(frame.data["text"] for frame in frames if frame.type == "text_delta"))
    stored, unbroken = [f for f in frames if f.type != "text_delta"], client.conversations.stream(conversation)
    assert stored == [await anext(unbroken) for _ in stored]


async def test_a_reply_that_the_gateway_repeats_on_resuming_is_not_doubled(relayed, relay, conversation, model):
    gate = Gate()
    model.script = [Reply("One two three four.", hold=gate)]
    frames = relayed.conversations.ask(conversation, "Count")
    while (first := await anext(frames)).type != "text_delta":
        continue

    async def the_rest():
        return [frame async for frame in frames]

    relay.cut()
    rest = asyncio.create_task(the_rest())
    await eventually(lambda: relay.received.count(b"event: text_delta") == 2)
    gate.open()
    deltas = [first, *(frame for frame in await rest if frame.type == "text_delta")]
    assert "One two three four.".startswith("".join(delta.data["text"] for delta in deltas))


def test_a_splice_keeps_only_new_text_and_new_attempts():
    splice = Splice()

    def through(attempt, offset, text):
        delta = Delta(effect=1, turn_id="turn", step=1, part="text", attempt=attempt, offset=offset, text=text)
        frame = splice.unseen(Frame(**dict(display_delta(delta))))
        return frame and (frame.verb, frame.data["offset"], frame.data["text"])

    assert through(1, 0, "ab") == ("replace", 0, "ab")
    assert through(1, 2, "c") == ("append", 2, "c")
    assert through(1, 0, "ab") is None
    assert through(1, 0, "abcde") == ("append", 3, "de")
    assert through(2, 0, "x") == ("replace", 0, "x")
    assert through(1, 5, "late") is None


async def test_a_server_that_stays_down_is_given_up_on():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with Client(f"http://127.0.0.1:{closed.getsockname()[1]}", "key", retry_seconds=0.2) as client:
            with pytest.raises(TreadleError, match="treadle up") as raised:
                await client.conversations.create()
    assert raised.value.problem.code == "unreachable"


@asynccontextmanager
async def answering(*answers, retry_seconds=30):
    """A stand-in for answers that a real gateway gives only after 45 s, or during an outage."""
    left, keys = list(answers), []

    async def answer(request):
        await request.read()
        keys.append(request.headers.get("Idempotency-Key"))
        status, body = left.pop(0)
        return web.json_response(body, status=status, headers={"Retry-After": "0"})

    async with (
        RawTestServer(answer) as server,
        Client(str(server.make_url("")), "key", retry_seconds=retry_seconds) as client,
    ):
        yield client, keys
    assert not left


async def test_a_call_waits_through_an_outage_and_a_slow_tool_under_one_key():
    outage = Refused(503, "unavailable", "Try again.").problem.model_dump()
    running = {"conversation_id": "conversation_1", "call_id": "call_1", "status": "running", "job_id": "job_1"}
    async with answering((503, outage), (202, running), (200, {"kind": "ok", "data": {"n": 1}})) as (client, keys):
        assert (await client.tools.call("slow")).data == {"n": 1}
    assert keys[0]
    assert keys == [keys[0]] * 3


async def test_a_change_that_is_only_stored_is_waited_for_under_one_key_but_not_for_ever():
    async with answering((202, {"id": "fork"}), (201, {"id": "fork"})) as (client, keys):
        assert (await client.conversations.fork("source")).id == "fork"
    assert keys == [keys[0]] * 2
    async with answering((202, None), retry_seconds=0) as (client, _):
        with pytest.raises(TreadleError, match="stored and is not done yet"):
            await client.conversations.erase("conversation")


async def test_a_message_is_stored_while_the_history_is_unavailable():
    outage = Refused(503, "unavailable", "Try again.").problem.model_dump()
    async with answering((503, outage), (202, {"turn_id": "turn_1"})) as (client, _):
        assert (await client.conversations.send("conversation", "Hi")).id == "turn_1"


READING = {
    "id": "dataset_1",
    "entry_type": "upload",
    "owner": "sam",
    "shared": False,
    "filename": "pets.csv",
    "status": "reading",
    "created_at": "2026-01-01T00:00:00Z",
}


async def test_a_slow_upload_returns_once_its_conversation_has_the_table(pets):
    ready = READING | {"status": "ready", "name": "pets", "conversation_id": "conversation_1"}
    data = {"dataset_id": "dataset_1", "table": {"name": "pets_2"}}
    attached = {"sequence": 2, "type": "dataset_attached", "at": READING["created_at"], "data": data}
    async with answering((202, READING), (200, ready), (200, {"items": []}), (200, {"items": [attached]})) as (
        client,
        _,
    ):
        assert (await client.datasets.upload(pets, conversation_id="conversation_1")).name == "pets_2"


async def test_a_slow_upload_that_fails_raises(pets):
    async with answering((202, READING), (200, READING | {"status": "failed", "error": "No rows."})) as (client, _):
        with pytest.raises(TreadleError, match="No rows"):
            await client.datasets.upload(pets)


@pytest.mark.parametrize("status", [200, 404])
async def test_an_answer_from_something_else_is_an_error(status):
    async with answering((status, "Welcome")) as (client, _):
        with pytest.raises(TreadleError, match="Check TREADLE_URL"):
            await client.conversations.create()
