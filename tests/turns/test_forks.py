"""A fork copies a conversation's past at no cost, and has a future of its own."""

from tests.support.api import end_reason, of_type
from tests.turns.talk import Talk, config, says
from treadle.testing import Call, Reply
from treadle_contracts.conversations import events


def echo_then_answer(body):
    if body["messages"][-1]["role"] == "tool":
        return Reply("Done.")
    return Reply(calls=[Call("echo", {"text": "a"}), Call("echo", {"text": "b"})])


async def fork(api, conversation, expect=201, key=None, **body):
    return await api.post(f"/v1/conversations/{conversation}/fork", body, expect=expect, key=key)


async def test_a_fork_has_the_past_and_leaves_the_source_alone(api, model, conversation):
    model.script = lambda body: Reply(f"Reply to {body['messages'][-1]['content'][:5]}")
    await api.turn(conversation, "First" + "x" * 50_000)
    past = await api.events(conversation)
    await api.turn(conversation, "Second")
    source = await api.events(conversation)

    forked = await fork(api, conversation, at_sequence=len(past), text="Other", key="k")

    await api.finished(forked["id"], forked["turn_id"])
    assert (await api.events(forked["id"]))[: len(past)] == past
    assert [text[:14] for _, text in await api.messages(forked["id"])][1:] == [
        "Reply to First",
        "Other",
        "Reply to Other",
    ]
    assert await fork(api, conversation, at_sequence=len(past), text="Other", key="k") == forked
    assert (await api.events(conversation), len(model.requests)) == (source, 3)


async def test_a_fork_at_any_event_finishes_the_turn_and_takes_another(api, model, conversation):
    model.script = echo_then_answer
    turn = (await api.turn(conversation, "Go"))[0]["data"]["turn_id"]
    source = await api.events(conversation)
    for event in source:
        model.requests.clear()
        forked, past = (await fork(api, conversation, at_sequence=event["sequence"]))["id"], source[: event["sequence"]]
        if any(earlier["type"] == "message_accepted" for earlier in past):
            assert of_type(await api.finished(forked, turn), "text_complete")[-1]["text"] == "Done."
            assert len(model.requests) == 2 - sum(earlier["type"] == "model_responded" for earlier in past)
        assert end_reason(await api.turn(forked, "More")) == "completed"


async def test_a_fork_that_cannot_be_made(api, conversation):
    assert (await fork(api, conversation, at_sequence=99, expect=422))["code"] == "unknown_sequence"
    await fork(api, conversation, at_sequence=0, expect=422)


def test_a_fork_does_not_repeat_a_call_that_may_have_happened():
    talk = Talk(config())
    talk.send()
    talk.model(says("", ("look", {}), ("charge", {})))
    forked = talk.fork(len(talk.recorded))
    assert [call.name for call in forked.tools()] == ["look"]
    assert "may still happen" in forked.events(events.ToolCallFinished)[0].rendered


async def test_a_fork_cannot_shed_approvals(api, model):
    async def verdicts(conversation, turn):
        return {
            data["result"].get("err_kind") for data in of_type(await api.finished(conversation, turn), "tool_result")
        }

    model.script, source = echo_then_answer, await api.conversation()
    turn = await api.send(source, "Go", approvals={"echo": "deny"})
    await api.finished(source, turn)
    for event in await api.events(source):
        if event["type"] in {"message_accepted", "model_requested", "tool_call_requested"}:
            carried = await fork(api, source, at_sequence=event["sequence"], approvals={"plan": "ask"})
            assert await verdicts(carried["id"], turn) == {"denied"}

    guarded = await api.conversation(approvals={"echo": "deny"})
    forked = (await fork(api, guarded, approvals={"plan": "ask"}))["id"]
    assert await verdicts(forked, await api.send(forked, "Go")) == {"denied"}
