import asyncio
from datetime import UTC, datetime, timedelta

from redis.asyncio import Redis

from tests.spend.rig import costing, ending, member_of, standing
from tests.support.waiting import eventually
from treadle.testing import Call, Gate


def delegating(body):
    if body["messages"][-1]["content"] == "Delegate":
        return costing(1, "", calls=[Call("delegate", {"task": "Help"})])
    return costing(1)


async def test_fifty_turns_and_their_delegates_on_two_replicas_cannot_pass_the_cap(platform, model):
    model.script = delegating
    api = await member_of(platform, "crowd")
    # A few go ahead, so that delegates are at work when the rest arrive.
    conversations = await asyncio.gather(*(api.conversation() for _ in range(50)))
    early = [asyncio.create_task(ending(api, each, "Delegate")) for each in conversations[:8]]
    await eventually(lambda: len(model.requests) > 8)
    endings = await asyncio.gather(*early, *(ending(api, each, "Delegate") for each in conversations[8:]))

    assert len(model.requests) == 30
    assert await standing(api) == (30, 0)
    assert {each["error"]["kind"] for each in endings if each["error"]} == {"budget_exceeded"}
    children = [child["child_id"] for each in conversations for child in await api.events(each, "child_started")]
    alerts = [event["alert"] for each in conversations + children for event in await api.events(each, "budget_alerted")]
    assert sorted(alert["threshold"] for alert in alerts) == [0.5, 0.9]


async def test_a_turn_shares_its_budget_with_its_delegates_and_the_next_starts_afresh(api, model):
    model.script = delegating
    conversation = await api.conversation(budget_usd=2.5)

    error = (await ending(api, conversation, "Delegate"))["error"]

    assert error["message"].startswith("This turn's budget of $2.50 has $0.50 left, and the next call could cost up to")
    assert len(model.requests) == 2
    assert (await ending(api, conversation))["end_reason"] == "completed"


async def test_each_user_has_a_budget_which_erasing_does_not_refill(platform, model):
    model.script = lambda _: costing(1)
    api, other = await member_of(platform, "users"), await member_of(platform, "users")
    conversation = await api.conversation()
    await ending(api, conversation)
    await ending(api, conversation)
    assert (await api.request("DELETE", f"/v1/conversations/{conversation}")).is_success

    tomorrow = str(datetime.now(UTC).date() + timedelta(days=1))
    assert tomorrow in (await ending(api))["error"]["message"]
    assert (await ending(other))["end_reason"] == "completed"
    assert await api.all("/v1/budgets") == [
        {"scope": "user", "limit_usd": 2.5, "period": "day", "spent_usd": 2, "reserved_usd": 0, "resets_on": tomorrow}
    ]


async def test_a_call_waits_for_a_reservation_that_may_shrink(platform, model):
    api, gate = await member_of(platform, "narrow"), Gate()
    model.script = [costing(0.1, "One two", hold=gate), costing(0.1)]
    first = asyncio.create_task(ending(api))
    await eventually(gate.reached.is_set)
    second = asyncio.create_task(ending(api, conversation := await api.conversation()))
    await eventually(lambda: api.events(conversation, "model_requested"))

    assert (await standing(api), len(model.requests)) == ((0, 1), 1)
    gate.open()
    assert [each["end_reason"] for each in await asyncio.gather(first, second)] == ["completed"] * 2
    assert await standing(api) == (0.2, 0)


async def test_a_budget_limits_the_reply_and_refuses_a_model_with_no_price(api, model):
    model.script = lambda _: costing(1)
    await ending(api, model="openai/unlimited")
    await ending(api, model="openai/unlimited", budget_usd=1)
    error = (await ending(api, model="openai/unpriced", budget_usd=1))["error"]

    assert [request.get("max_tokens") for request in model.requests] == [None, 4096]
    assert (error["kind"], "openai/unpriced has no known price" in error["message"]) == ("budget_exceeded", True)


async def test_a_call_under_no_limit_leaves_nothing_in_redis(platform, api, model):
    model.script = [costing(1)]
    await ending(api)
    async with Redis.from_url(platform.servers.redis_url) as redis:
        assert await redis.keys(f"*{api.tenant}*") == []


async def test_a_call_that_is_made_again_after_a_crash_counts_once(platform, model):
    model.script = lambda _: costing(1)
    api = await member_of(platform, "crashing")
    conversation = await api.conversation()
    platform.kill("turns")
    [doomed] = await platform.start("turns", crash_at="executor.after_run")
    turn = await api.send(conversation, "Hello")
    await eventually(lambda: not doomed.alive)
    await platform.start("turns")
    await api.finished(conversation, turn)

    assert (await standing(api), len(model.requests)) == ((1, 0), 2)


async def test_spend_reservations_and_alerts_come_back_after_a_flush(platform, model):
    api, gate = await member_of(platform, "flushed"), Gate()
    model.script = [costing(1), costing(1), costing(1, "One two", hold=gate)]
    conversation = await api.conversation()
    await ending(api, conversation)
    await ending(api, conversation)
    async with Redis.from_url(platform.servers.redis_url) as redis:
        await redis.flushall()
        third = asyncio.create_task(ending(api, conversation))
        await eventually(gate.reached.is_set)
        await redis.flushall()

    async def restored():
        return await standing(api) == (2, 1)

    await eventually(restored)
    gate.open()
    await third
    assert (await ending(api, conversation))["error"]["kind"] == "budget_exceeded"
    assert [event["alert"]["spent_usd"] for event in await api.events(conversation, "budget_alerted")] == [2]


async def test_without_redis_turns_go_on_and_the_cap_holds(platform, model):
    model.script = lambda _: costing(1)
    api = await member_of(platform, "unaided")
    platform.servers.stop("redis")
    try:
        endings = [(await ending(api))["end_reason"] for _ in range(4)]
        assert (await ending(await platform.member(), model="openai/slow"))["end_reason"] == "completed"
        assert (endings, await standing(api)) == (["completed", "completed", "error", "error"], (2, 0))
    finally:
        platform.servers.start("redis")
        platform.kill("turns")  # They would leave Redis alone for a while yet.
