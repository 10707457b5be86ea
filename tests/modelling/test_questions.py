"""A tool's questions are the turn's own model calls: billed, budgeted, cancelled and never repeated."""

import json

import pytest

from tests.modelling.reader import answer, classifying, texts
from tests.support.api import end_reason, of_type
from tests.support.platform import running_platform
from tests.support.waiting import eventually
from treadle.testing import Gate, Reply

CONFIG = """
roles: {review: openai/critic}
limits: {delegate_width: 1}
models:
  openai/scripted: {price: {input: 0, output: 1000}, max_output_tokens: 1000}
  openai/critic: {url: "MODEL_URL"}
"""
DOLLAR = (10, 1000)


@pytest.fixture(scope="module")
async def platform(servers, shared_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("questions")
    (folder / "treadle.yaml").write_text(CONFIG.replace("MODEL_URL", shared_model.url))
    async with running_platform(servers, folder, shared_model, config=folder / "treadle.yaml") as running:
        await running.offers("classify")
        yield running


def holding(gate, model, number):
    """The question of that number waits at the gate."""
    return lambda request: answer(request, hold=gate if len(model.requests) == number + 1 else None)


async def test_questions_are_billed_to_the_turn(api, model):
    model.script = classifying(60, lambda request: answer(request, usage=DOLLAR))
    frames = await api.turn(await api.conversation(), "Label them.")
    assert sum(cost["cost_usd"] for cost in of_type(frames, "cost")) == pytest.approx(3.01)
    [usage] = (await api.get("/v1/usage"))["items"]
    assert (usage["calls"], usage["cost_usd"]) == (5, pytest.approx(3.01))


async def test_questions_stop_at_the_turns_budget_and_what_was_paid_for_is_kept(api, model):
    model.script = classifying(100, lambda request: answer(request, usage=DOLLAR))
    conversation = await api.conversation()
    await api.turn(conversation, "Label them.", budget_usd=2.5)
    [finished] = await api.events(conversation, "tool_call_finished")
    assert (len(texts(model.requests)), finished["result"]["data"]["unanswered"]) == (40, 60)
    assert "budget" in finished["rendered"]


async def test_no_answered_question_is_asked_again_after_a_kill(platform, api, model):
    gate, conversation = Gate(), await api.conversation()
    model.script = classifying(60, holding(gate, model, 2))
    turn = await api.send(conversation, "Label them.")
    await eventually(gate.reached.is_set)
    platform.kill("tools")
    gate.open()
    await platform.start("tools")
    assert end_reason(await api.finished(conversation, turn)) == "completed"
    assert sorted(map(int, texts(model.requests))) == list(range(60))
    assert '"counts": {"even": 30, "odd": 30}' in (await api.messages(conversation))[-1][1]


async def test_a_cancel_ends_the_questions_and_the_conversation_goes_on(api, model):
    gate, conversation = Gate(), await api.conversation()
    model.script = classifying(60, holding(gate, model, 1))
    turn = await api.send(conversation, "Label them.")
    await eventually(gate.reached.is_set)
    await api.post(f"/v1/conversations/{conversation}/cancel")
    assert end_reason(await api.finished(conversation, turn)) == "cancelled"
    await eventually(gate.abandoned.is_set)
    assert len(texts(model.requests)) == 20
    model.script = [Reply("Fine.")]
    assert end_reason(await api.turn(conversation, "Never mind.")) == "completed"


async def test_a_review_goes_to_the_review_role(api, model):
    model.script = [Reply(json.dumps({"verdict": "supported", "summary": "Yes.", "findings": []}))]
    await api.call("peer_review", claim="It is one.", queries=["SELECT 1"])
    assert [request["model"] for request in model.requests] == ["critic"]
