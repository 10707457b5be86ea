import asyncio

from tests.spend.rig import ending
from treadle.testing import Reply
from treadle_contracts.models import ModelChoice
from treadle_turns.pacing.fairness import SILENCE_SECONDS, Call, Line, ask, corrected, seconds_of


def calls(tenant, count, *, seconds=1, batch=False, since=0):
    name = tenant.upper() if batch else tenant
    return [Call(id=f"{name}{n}", tenant=tenant, batch=batch, seconds=seconds, since=since) for n in range(count)]


def order(until, **replicas):
    """The first letter of each call that is let through, while every replica asks four times a second."""
    line, went = Line(), ""
    for now in (tick / 4 for tick in range(until * 4)):
        for name, waiting in replicas.items():
            line, admitted = ask(line, name, [call for call in waiting if call.since <= now], now)
            replicas[name] = [call for call in waiting if call.id not in admitted]
            went += "".join(call[0] for call in admitted)
    return went


def test_replicas_together_keep_to_the_rate_and_tenants_share_it_evenly():
    went = order(60, one=calls("a", 70), two=calls("b", 70), three=calls("c", 3))
    assert (len(went), went.count("c")) == (66, 3)
    assert went[:6] == "a" * 6  # The burst, before the others had asked.
    assert abs(went[6:].count("a") - went.count("b")) <= 1


def test_a_single_call_goes_ahead_of_a_flood_and_a_late_flood_has_saved_up_nothing():
    assert order(12, one=calls("a", 50), two=calls("b", 1, since=10)) == "a" * 16 + "ba"
    assert order(16, one=calls("a", 50), two=calls("b", 50, since=10))[16:] == "bababa"


def test_shares_are_of_the_limit_and_not_of_calls():
    went = order(54, one=calls("a", 50, seconds=5) + calls("b", 50))
    assert (went.count("a"), went.count("b")) == (6, 30)


def test_chat_goes_first_but_another_tenants_chat_cannot_starve_batch_work():
    waiting = calls("a", 2, batch=True) + calls("b", 8) + calls("a", 1)
    assert order(6, one=waiting) == "bbbbbabbbAA"
    went = order(70, one=calls("a", 5, batch=True) + calls("a", 80) + calls("b", 1, batch=True))
    assert (went.index("B"), "A" in went) == (66, False)


def test_a_dead_replicas_calls_lose_their_places():
    line, _ = ask(Line(), "dead", calls("a", 30), 0)
    line, admitted = ask(line, "alive", calls("a", 1, since=1), SILENCE_SECONDS)
    assert (admitted, line.askers) == (("a0",), {})


def test_a_call_takes_its_share_of_the_tighter_limit_and_pays_for_what_it_did_use():
    model = ModelChoice(name="openai/x", requests_per_minute=60, tokens_per_minute=600)
    assert [seconds_of(model, tokens) for tokens in (1, 100, 10**6)] == [1, 10, 60]
    line, _ = ask(Line(), "one", calls("a", 1), 0)
    assert [ask(corrected(line, "a", 9), "one", calls("b", 1), now)[1] for now in (4, 5)] == [(), ("b0",)]


async def test_a_flood_that_outnumbers_the_slots_does_not_hold_up_another_tenant(platform, api, model):
    model.script = lambda _: Reply("Done.")
    flooder = await platform.member()
    flood = await asyncio.gather(*(flooder.conversation(model="openai/slow") for _ in range(60)))
    await asyncio.gather(*(flooder.send(conversation, "Flood") for conversation in flood))

    assert (await ending(api, model="openai/slow"))["end_reason"] == "completed"
    assert len(model.requests) < 28  # With 32 slots held by waiting calls, it would have come after 28.

    await asyncio.gather(*(flooder.post(f"/v1/conversations/{conversation}/cancel") for conversation in flood))
    await platform.settled()
    [usage] = await flooder.all("/v1/usage")
    assert usage["calls"] < 40  # Those that were cancelled while they waited cost nothing.
