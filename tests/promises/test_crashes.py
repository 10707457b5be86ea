"""Accepted means stored, and finished work is not repeated, wherever a service is killed."""

import asyncio
import signal

import httpx
import pytest

from tests.promises.scripts import calls_then_answer, label
from tests.support.api import end_reason, of_type
from tests.support.waiting import eventually
from treadle.testing import Call, Gate, Reply

ONE_TURN = [
    *("conversation_started", "config_changed", "message_accepted", "turn_started", "model_requested"),
    *("usage_recorded", "model_responded", "tool_call_requested", "tool_call_finished", "model_requested"),
    *("usage_recorded", "model_responded", "turn_ended"),
]


@pytest.fixture
def replicas():
    return 1


async def crash_at(platform, name, point):
    """Leaves the work to one doomed replica. The task starts another once it has died."""
    platform.kill(name)
    [doomed] = await platform.start(name, crash_at=point)

    async def recover():
        assert await doomed.exited() == -signal.SIGKILL
        await platform.start(name)

    return asyncio.create_task(recover())


# A turn makes four commits: its message, the model's call, the tool's result and the model's answer.
@pytest.mark.parametrize(
    ("point", "model_calls"),
    [
        *[(f"host.{point}:{n}", 2) for point in ("after_append", "after_publish") for n in (1, 2, 3)],
        # A cold replica takes the thread to be new, so its first try at an append is one more.
        ("host.before_append:2", 2),
        ("host.before_append:3", 3),
        ("host.before_append:4", 2),
        ("host.after_append:4", 2),
        ("executor.before_run", 2),
        ("executor.after_run", 3),
        ("executor.after_publish", 2),
    ],
)
async def test_a_turn_survives_the_turn_engine(platform, api, model, traces, point, model_calls):
    name, conversation = label(), await api.conversation()
    model.script = calls_then_answer(("charge", {"label": name}))
    await platform.settled()
    crashed = await crash_at(platform, "turns", point)

    frames = await api.turn(conversation, "Go")

    await crashed
    await platform.settled()
    assert end_reason(frames) == "completed"
    events = await api.events(conversation)
    assert [(event["sequence"], event["type"]) for event in events] == list(enumerate(ONE_TURN, 1))
    assert (len(model.requests), len(traces.runs(name))) == (model_calls, 1)


@pytest.mark.parametrize(
    ("tool", "point", "runs", "result"),
    [
        ("look", "executor.before_run", 1, "ok"),
        ("look", "executor.after_run", 2, "ok"),
        ("look", "executor.after_publish", 1, "ok"),
        ("charge", "executor.before_run", 0, "outcome_unknown"),
        ("charge", "executor.after_run", 1, "outcome_unknown"),
        ("charge", "executor.after_publish", 1, "ok"),
    ],
)
async def test_a_call_in_flight_runs_again_only_if_idempotent(platform, api, model, traces, tool, point, runs, result):
    name = label()
    model.script = calls_then_answer((tool, {"label": name}))
    crashed = await crash_at(platform, "probe", point)

    frames = await api.turn(await api.conversation(), "Go")

    await crashed
    await platform.settled()
    [finished] = of_type(frames, "tool_result")
    assert (finished["result"].get("err_kind", "ok"), end_reason(frames)) == (result, "completed")
    assert len(traces.runs(name)) == runs
    assert len(set(traces.runs(name))) <= 1, "every run has the same idempotency key"


async def test_a_message_is_taken_once_when_its_gateway_dies_before_answering(platform, api, model, traces):
    name, conversation = label(), await api.conversation()
    model.script = calls_then_answer(("charge", {"label": name}))
    [doomed] = await platform.start("gateway", crash_at="command.after_store")
    with pytest.raises(httpx.TransportError):
        await platform.api(api.key, doomed).send(conversation, "Go", key="once")

    turn = await api.send(conversation, "Go", key="once")

    assert end_reason(await api.finished(conversation, turn)) == "completed"
    assert await api.messages(conversation) == [("user", "Go"), ("assistant", "All done now.")]
    assert len(traces.runs(name)) == 1


@pytest.mark.parametrize(
    ("service", "point"),
    [
        ("fabric", "host.after_append:1"),
        ("fabric", "host.after_append:2"),
        ("fabric", "executor.after_run"),
        ("fabric", "projection.before_commit"),
        ("tools", "executor.after_run"),
    ],
)
async def test_an_upload_survives(platform, api, service, point):
    conversation = await api.conversation()
    await platform.settled()
    await api.get("/v1/datasets")
    crashed = await crash_at(platform, service, point)

    dataset = await api.upload("t.csv", b"n\n1\n2\n", conversation_id=conversation)

    await crashed
    await platform.settled()
    assert [entry["id"] for entry in await api.all("/v1/datasets")] == [dataset["id"]]
    assert len(await api.events(conversation, "dataset_attached")) == 1
    assert (await api.call("query", conversation, sql="SELECT sum(n) AS total FROM t"))["rows"] == [{"total": 3}]


async def test_work_is_accepted_with_the_turn_engine_down_and_done_in_order(platform, api, model):
    model.script = calls_then_answer(("echo", {"text": "x"}))
    platform.kill("turns")
    conversation = (await api.post("/v1/conversations", expect=202))["id"]
    turns = [await api.send(conversation, text) for text in ("1", "2")]
    await api.post(f"/v1/conversations/{conversation}/cancel", expect=202)
    assert (await api.get(f"/v1/conversations/{conversation}/messages", expect=503))["code"] == "unavailable"
    assert "turns" in (await api.get("/readyz", expect=503))["detail"]

    await platform.start("turns", "turns")

    assert end_reason(await api.finished(conversation, turns[0])) == "completed"
    assert [accepted["turn_id"] for accepted in await api.events(conversation, "message_accepted")] == turns
    assert await api.events(conversation, "cancel_requested") == [{"turn_id": turns[1]}]


async def test_a_reply_cut_by_a_kill_starts_again_for_its_viewer(platform, api, model):
    gate, conversation = Gate(), await api.conversation()
    model.script = calls_then_answer(("echo", {"text": "x"}), hold=gate)
    async with api.stream(conversation) as stream:
        await api.send(conversation, "Go")
        first = await stream.until("text_delta")
        platform.kill("turns")
        await platform.start("turns")
        again = await stream.until("text_delta")
        gate.open()
        await stream.until("done", end_reason="completed")
    assert (again["verb"], again["display_id"]) == ("replace", first["display_id"])
    assert again["data"]["attempt"] > first["data"]["attempt"]
    assert len(model.requests) == 3, "the first call's outcome was in the log"


async def test_text_from_a_killed_attempt_is_cleared_when_the_next_has_none(platform, api, model):
    model.script = [Reply("Ghost text", hold=Gate()), Reply(calls=[Call("echo", {"text": "x"})]), Reply("Done.")]
    conversation = await api.conversation()
    async with api.stream(conversation) as stream:
        await api.send(conversation, "Go")
        ghost = await stream.until("text_delta")
        platform.kill("turns")
        await platform.start("turns")
        await stream.until("done")
    assert [frame["verb"] for frame in stream.frames if frame["display_id"] == ghost["display_id"]][-1] == "clear"


async def test_parallel_results_keep_their_identity_across_a_kill(platform, api, model, traces):
    names, conversation = [label() for _ in range(3)], await api.conversation()
    model.script = calls_then_answer(*(("charge", {"label": name, "hold": True}) for name in names))
    async with api.stream(conversation) as stream:
        await api.send(conversation, "Go")
        for name in names[:0:-1]:
            traces.release(name)
            await stream.until("tool_result")
        platform.kill("turns")
        traces.release(names[0])
        await platform.start("turns")
        await stream.until("done", end_reason="completed")
    answers = [message["content"] for message in model.requests[-1]["messages"][-3:]]
    assert all(name in answer for name, answer in zip(names, answers, strict=True))
    assert [len(traces.runs(name)) for name in names] == [1, 1, 1]


async def test_a_stopping_service_finishes_what_it_holds(platform, api, traces):
    name = label()
    await platform.start("probe")
    call = asyncio.create_task(api.call("charge", label=name, hold=True))
    await eventually(lambda: traces.runs(name))
    replicas = platform.running("probe")
    for replica in replicas:
        replica.process.terminate()
    await eventually(lambda: len(platform.running("probe")) == 1)

    traces.release(name)

    assert (await call)["kind"] == "ok"
    assert [await replica.exited() for replica in replicas] == [0, 0]


async def test_a_call_that_keeps_killing_its_worker_fails_and_is_dead_lettered(platform, api, traces):
    name = label()
    await platform.start(*["probe"] * 6)
    result = await api.call("look", label=name, fatal=True)
    assert (result["kind"], result["err_kind"], len(traces.runs(name))) == ("err", "internal", 6)
    letter = await eventually(lambda: platform.last("dead", f"dead.probe.run_tool.{api.tenant}.>"))
    assert name in letter["payload"]
    assert "stopped" in letter["reason"]


async def test_an_approval_outlives_every_process(platform, api, model, traces):
    name, conversation = label(), await api.conversation(approvals={"charge": "ask"})
    model.script = calls_then_answer(("charge", {"label": name}))
    turn = await api.send(conversation, "Go")
    [asked] = await eventually(lambda: api.events(conversation, "approval_requested"))
    for service in ("gateway", "turns", "probe"):
        platform.kill(service)
    platform.servers.stop("nats")
    platform.servers.start("nats")
    await platform.start("gateway", "turns", "probe")
    assert traces.runs(name) == []

    api = platform.api(api.key)
    await api.post(f"/v1/conversations/{conversation}/approvals/{asked['call_id']}", {"approved": True})

    assert end_reason(await api.finished(conversation, turn)) == "completed"
    assert len(traces.runs(name)) == 1


@pytest.mark.parametrize("point", [f"host.after_append:{n}" for n in range(2, 7)])
async def test_a_delegate_is_started_and_heard_once(platform, api, model, point):
    model.script = [Reply(calls=[Call("delegate", {"task": "Help"})]), Reply("Helped."), Reply("Done.")]
    conversation = await api.conversation()
    await platform.settled()
    crashed = await crash_at(platform, "turns", point)

    frames = await api.turn(conversation, "Go")

    await crashed
    assert [text["text"] for text in of_type(frames, "text_complete")] == ["Helped.", "Done."]
    assert len(model.requests) == 3
