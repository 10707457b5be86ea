"""A second message during a turn."""

import pytest

from tests.support.api import end_reason, of_type
from tests.support.waiting import eventually
from treadle.testing import Call, Gate, Reply


def said(request):
    return [(message["role"], message["content"]) for message in request["messages"][1:]]


@pytest.mark.parametrize("calls", [[], [Call("echo", {"text": "x"})]], ids=["answering", "calling"])
async def test_steering_reaches_the_model_at_its_next_step(api, model, conversation, calls):
    gate = Gate()
    model.script = [Reply("In pounds.", calls=calls, hold=gate), Reply("In kilograms.")]
    turn = await api.send(conversation, "Weigh them")
    await eventually(gate.reached.is_set)

    assert await api.send(conversation, "Use metric", on_busy="steer") == turn
    gate.open()

    frames = await api.finished(conversation, turn)
    assert (of_type(frames, "text_complete")[-1]["text"], end_reason(frames)) == ("In kilograms.", "completed")
    assert said(model.requests[1])[-1] == ("user", "Use metric")
    assert len(await api.events(conversation, "turn_started")) == 1


async def test_steering_that_a_cancel_overtakes_is_not_lost(api, model, conversation):
    model.script = [Reply("Slow.", hold=(gate := Gate())), Reply("Yes.")]
    await api.send(conversation, "Go")
    await eventually(gate.reached.is_set)
    await api.send(conversation, "Use metric", on_busy="steer")
    await api.post(f"/v1/conversations/{conversation}/cancel")
    await api.turn(conversation, "Again", on_busy="steer")
    assert said(model.requests[1]) == [("user", "Go"), ("user", "Use metric"), ("user", "Again")]


async def test_interrupting_cancels_the_turn_and_goes_ahead_of_the_queue(api, model, conversation):
    gate = Gate()
    model.script = [Reply("Slow.", hold=gate), Reply("To the urgent one."), Reply("To the queued one.")]
    first = await api.send(conversation, "Go")
    await eventually(gate.reached.is_set)
    queued = await api.send(conversation, "Queued")

    urgent = await api.send(conversation, "Urgent", on_busy="interrupt")

    await api.finished(conversation, queued)
    await eventually(gate.abandoned.is_set)
    ends = [(end["turn_id"], end["end_reason"]) for end in await api.events(conversation, "turn_ended")]
    assert ends == [(first, "cancelled"), (urgent, "completed"), (queued, "completed")]


async def test_rejecting_leaves_the_turn_alone(api, model, conversation):
    model.script = [Reply("Slow.", hold=(gate := Gate()))]
    turn = await api.send(conversation, "Go", on_busy="reject")
    body = {"text": "Me too", "on_busy": "reject"}
    assert (await api.post(f"/v1/conversations/{conversation}/messages", body, expect=409))["code"] == "busy"
    gate.open()
    assert end_reason(await api.finished(conversation, turn)) == "completed"
    assert await api.messages(conversation) == [("user", "Go"), ("assistant", "Slow.")]
