"""Any replica can take any input, and none takes work from another."""

import asyncio

from tests.promises.scripts import calls_then_answer, label
from tests.support.api import end_reason, of_type
from tests.support.waiting import eventually
from treadle.testing import Reply


async def test_messages_sent_at_once_through_two_gateways_take_turns(platform, api, model):
    model.script = calls_then_answer(("echo", {"text": "x"}))
    conversation, apis = await api.conversation(), [platform.api(api.key, g) for g in platform.running("gateway")]

    await asyncio.gather(*(apis[n % 2].turn(conversation, f"Message {n}") for n in range(10)))

    events = await api.events(conversation)
    bounds = [event["type"] for event in events if event["type"] in {"turn_started", "turn_ended"}]
    assert bounds == ["turn_started", "turn_ended"] * 10
    assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
    assert len(model.requests) == 20


async def test_slow_calls_run_once_each_and_only_in_free_slots(platform, api, model, traces):
    platform.kill("probe")
    await platform.start("probe", "probe", tool_slots=1)
    names, conversation = [label() for _ in range(6)], await api.conversation()
    model.script = calls_then_answer(*(("look", {"label": name, "hold": True}) for name in names))
    heartbeats = await platform.nats.subscribe(f"$JS.ACK.{platform.stream('effects')}.probe_run_tool-{api.tenant}.>")
    turn = await api.send(conversation, "Go")

    for _ in range(12):  # Twice the ack wait passes for each of the two calls.
        await heartbeats.next_msg(timeout=30)
    assert sum(len(traces.runs(name)) for name in names) == 2
    for name in names:
        traces.release(name)

    assert end_reason(await api.finished(conversation, turn)) == "completed"
    assert [len(traces.runs(name)) for name in names] == [1] * 6
    await heartbeats.unsubscribe()
    platform.kill("probe")


async def test_cancel_stops_a_running_tool_and_closes_its_call(platform, api, model, traces):
    name, conversation = label(), await api.conversation()
    model.script = calls_then_answer(("charge", {"label": name, "hold": True}))
    turn = await api.send(conversation, "Go")
    await eventually(lambda: traces.runs(name))

    await api.post(f"/v1/conversations/{conversation}/cancel")

    await eventually(lambda: traces.stopped(name))
    [closed] = of_type(await api.finished(conversation, turn), "tool_result")
    assert "may still happen" in closed["result"]["message"]
    model.script = [Reply("Yes.")]
    assert end_reason(await api.turn(conversation, "Still there?")) == "completed"


async def test_a_call_cancelled_while_queued_never_runs(platform, api, model, traces):
    name, conversation = label(), await api.conversation()
    model.script = calls_then_answer(("charge", {"label": name}))
    platform.kill("probe")
    async with api.stream(conversation) as stream:
        await api.send(conversation, "Go")
        await stream.until("tool_call")
    await api.post(f"/v1/conversations/{conversation}/cancel")
    await platform.start("probe")
    await platform.settled()
    assert traces.runs(name) == []


async def test_large_values_travel_by_reference_and_arrive_whole(platform, api):
    for size in (2**20 - 600, 2**20 - 300, 2**20, 5 * 10**6):
        assert len((await api.call("look", label=label(), size=size))["data"]["filler"]) == size
    last = await platform.jetstream.get_last_msg(platform.stream("log"), f"{platform.prefix}.log.{api.tenant}.*.*")
    assert len(last.data) < 32 * 2**10
