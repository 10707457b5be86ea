from datetime import UTC, datetime, timedelta

import asyncpg
import pytest

from tests.spend.rig import costing, ending
from tests.support.waiting import eventually
from treadle.testing import Call, Gate, Reply

DETAILED = {
    "prompt_tokens": 1000,
    "completion_tokens": 100,
    "prompt_tokens_details": {"cached_tokens": 400},
    "completion_tokens_details": {"reasoning_tokens": 30},
}
ANSWER = {"choices": [{"index": 0, "delta": {"content": "Hi"}, "finish_reason": "stop"}], "usage": DETAILED}


async def test_usage_is_totalled_with_unpriced_and_estimated_calls_apart(api, model):
    model.script = [Reply(chunks=[ANSWER]), Reply("Hi"), Reply("12345678", usage=None), costing(1)]
    for name in ("unlimited", "unpriced", "scripted", "scripted"):
        await ending(api, model=f"openai/{name}")

    scripted, unlimited, unpriced = await api.all("/v1/usage", group_by="model", limit=2)
    assert (scripted["calls"], scripted["estimated_calls"], scripted["cost_usd"]) == (2, 1, 1.02)
    assert (unlimited["cached_tokens"], unlimited["reasoning_tokens"]) == (400, 30)
    assert unlimited["cost_usd"] == pytest.approx((600 * 1 + 400 * 0.5 + 100 * 2) / 1e6)
    assert (unpriced["unpriced_calls"], unpriced["cost_usd"]) == (1, None)

    today = datetime.now(UTC).date()
    [total] = await api.all("/v1/usage", group_by=["day", "agent", "day"], since=today, until=today)
    assert (total["day"], total["agent"], total["calls"], total["cost_usd"]) == (str(today), "default", 4, 1.021)
    [nothing] = await api.all("/v1/usage", since=today + timedelta(days=1))
    assert (nothing["calls"], nothing["cost_usd"]) == (0, 0)


async def test_a_member_sees_their_own_an_admin_the_tenants_and_the_system_admin_all(platform, api, model):
    model.script = [costing(1), costing(0.5)]
    await ending(api)
    await ending(await platform.member(api.tenant))

    async def costs(caller, group):
        return sorted(total["cost_usd"] for total in await caller.all("/v1/usage", group_by=group))

    assert await costs(api, "user") == await costs(api, "tenant") == [1]
    assert await costs(await platform.member(api.tenant, "admin"), "user") == [0.5, 1]
    assert await costs(await platform.member(role="admin"), "tenant") == []
    everyone = await platform.api().all("/v1/usage", group_by="tenant")
    assert [total["cost_usd"] for total in everyone if total["tenant"] == api.tenant] == [1.5]


async def test_bad_questions_are_refused(api):
    assert "group_by" in (await api.get("/v1/usage", group_by="colour", expect=422))["detail"]
    assert "after" in (await api.get("/v1/usage", since="2030-01-02", until="2030-01-01", expect=422))["detail"]
    assert "nobody" in (await api.get("/v1/budgets", agent="nobody", expect=(404, 422)))["detail"]
    assert (await api.get("/v1/usage", cursor=2**63 - 1))["items"] == []


async def test_cost_counts_once_through_delegates_forks_an_erasure_and_a_rebuild(platform, api, model):
    delegates, gate = costing(0.1, "", calls=[Call("delegate", {"task": "Help"})]), Gate()
    model.script = [delegates, costing(0.2), costing(0.3), Reply("Hi"), costing(0.07), Reply("1234 5", hold=gate)]
    source = await api.conversation()
    await ending(api, source)
    await ending(api, source, model="openai/unpriced")
    await ending(api, (await api.post(f"/v1/conversations/{source}/fork"))["id"])

    async def ledger():
        return await api.all("/v1/usage", group_by=["user", "agent", "model", "day"])

    before = await ledger()
    assert [(total["calls"], total["cost_usd"]) for total in before] == [(4, 0.67), (1, None)]

    # A call that is in flight at the erasure reports its cost after the tombstone.
    await api.send(source, "Go on", model="openai/unlimited")
    await eventually(gate.reached.is_set)
    assert (await api.request("DELETE", f"/v1/conversations/{source}")).is_success

    async def billed():
        return len(await ledger()) == 3

    await eventually(billed)  # The purge may empty the queue before that cost comes in.
    await platform.settled()
    scripted, late, unpriced = erased = await ledger()
    assert ([scripted, unpriced], late["estimated_calls"]) == (before, 1)

    postgres = await asyncpg.connect(platform.servers.postgres_url)
    await postgres.execute(f"DROP SCHEMA {platform.prefix}_turns CASCADE")
    await postgres.close()

    async def rebuilt():
        return (await api.request("GET", "/v1/usage")).is_success

    await eventually(rebuilt)
    assert await ledger() == erased
