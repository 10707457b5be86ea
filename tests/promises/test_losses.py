"""The log is the only truth: the effects queue, Redis and every projection can go."""

import asyncpg
import pytest
import redis.asyncio as redis

from tests.promises.scripts import calls_then_answer, label
from tests.support.api import end_reason, of_type
from tests.support.waiting import eventually
from treadle.testing import Refusal, Reply


async def test_a_deleted_effects_queue_is_refilled(platform, api, model, traces):
    name, conversation = label(), await api.conversation()
    model.script = calls_then_answer(("charge", {"label": name}))
    platform.kill("probe")
    async with api.stream(conversation) as stream:
        await api.send(conversation, "Go")
        await stream.until("tool_call")

        await platform.jetstream.delete_stream(platform.stream("effects"))
        await platform.start("probe")

        await stream.until("done", end_reason="completed")
    assert (len(traces.runs(name)), len(model.requests)) == (1, 2)


async def test_a_finished_call_is_not_repeated_when_its_outcome_is_lost(platform, api, model, traces):
    name, conversation = label(), await api.conversation()
    model.script = calls_then_answer(("charge", {"label": name, "hold": True}))
    turn = await api.send(conversation, "Go")
    await eventually(lambda: traces.runs(name))
    platform.kill("turns")
    traces.release(name)
    await eventually(lambda: platform.last("effects", f"effect.turns.outcome.{api.tenant}.>"))

    await platform.jetstream.delete_stream(platform.stream("effects"))
    await platform.start("turns")

    [finished] = of_type(await api.finished(conversation, turn), "tool_result")
    assert (finished["result"]["kind"], len(traces.runs(name))) == ("ok", 1)


async def test_a_turn_and_its_timer_outlive_nats(platform, api, model):
    model.script = [Refusal(429, "Later", retry_after=2), Reply("Here.")]
    conversation = await api.conversation()
    async with api.stream(conversation) as stream:
        await api.send(conversation, "Go")
        await stream.until("warning")

        platform.servers.stop("nats")
        platform.servers.start("nats")

        await stream.until("done", end_reason="completed")
    stored = [frame["id"] for frame in stream.frames if frame["id"]]
    assert len(stored) == len(set(stored))


async def test_dropped_projections_come_back(platform, api, model):
    model.script = calls_then_answer(("echo", {"text": "x"}))
    conversation = await api.conversation()
    await api.upload("t.csv", b"n\n1\n", conversation_id=conversation)
    await api.turn(conversation, "Go")
    before = await api.messages(conversation), await api.all("/v1/datasets")

    connection = await asyncpg.connect(platform.servers.postgres_url)
    await connection.execute(f"DROP SCHEMA {platform.prefix}_turns, {platform.prefix}_fabric CASCADE")
    await connection.close()

    assert (await api.messages(conversation), await api.all("/v1/datasets")) == before
    assert (len(before[0]), len(before[1]), len(model.requests)) == (2, 1, 2)


async def test_turns_go_on_without_postgres_and_lists_say_that_they_cannot(platform, model):
    model.script, api = [Reply("Here.")], platform.api()
    conversation = await api.conversation()
    platform.servers.stop("postgres")
    try:
        assert end_reason(await api.turn(conversation, "Go")) == "completed"
        await api.get(f"/v1/conversations/{conversation}/messages", expect=503)
    finally:
        platform.servers.start("postgres")
    assert await api.messages(conversation) == [("user", "Go"), ("assistant", "Here.")]
    for gateway in platform.running("gateway"):
        await platform.ready(gateway)


@pytest.mark.parametrize("fate", ["kept", "flushed", "down"])
async def test_a_cold_replica_has_the_whole_history_whatever_became_of_redis(platform, api, model, fate):
    model.script, conversation = lambda body: Reply(str(len(body["messages"]))), await api.conversation()
    for _ in range(10):
        await api.turn(conversation, "Count")
    async with redis.from_url(platform.servers.redis_url) as cache:
        assert await cache.keys(f"{platform.prefix}:snapshot:{api.tenant}:{conversation}:*")
        if fate == "flushed":
            await cache.flushall()
    if fate == "down":
        platform.servers.stop("redis")
    try:
        platform.kill("turns")
        await platform.start("turns")
        assert of_type(await api.turn(conversation, "Count"), "text_complete")[0]["text"] == "22"
    finally:
        platform.servers.start("redis")
