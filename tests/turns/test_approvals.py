"""Allow, ask or deny, on every way of calling a tool."""

import pytest

from tests.support.api import end_reason, of_type
from treadle.testing import Call, Reply

ASK = {"echo": "ask"}


async def decide(api, conversation, card, expect=202, **verdict):
    path = f"/v1/conversations/{conversation}/approvals/{card['data']['data']['call_id']}"
    return await api.post(path, verdict, expect=expect)


async def test_each_decision_binds_to_one_call_in_any_order_and_only_once(platform, api, model, conversation):
    model.script = [Reply(calls=[Call("echo", {"text": text}) for text in ("one", "two", "three")]), Reply("Done.")]
    async with api.stream(conversation) as stream:
        await api.send(conversation, "Go", approvals=ASK)
        one, two, three = [await stream.until("card", type="approval") for _ in range(3)]
        await platform.settled()  # Nothing is queued or held while it waits.

        await decide(api, conversation, three, approved=False, reason="Not that one.")
        await decide(api, conversation, two, approved=True, arguments={"text": "edited"})
        await decide(api, conversation, three, approved=True, expect=409)
        await decide(api, conversation, one, approved=True)
        await stream.until("done", end_reason="completed")

    results = [message["content"] for message in model.requests[1]["messages"][-3:]]
    assert ("one" in results[0], "edited" in results[1], "Not that one." in results[2]) == (True, True, True)
    updates = [frame for frame in stream.frames if frame["display_id"] == three["display_id"]]
    assert [(f["verb"], f["data"]["data"]["status"]) for f in updates] == [("append", "pending"), ("update", "denied")]


@pytest.mark.parametrize("how", ["cancel", "interrupt"])
async def test_ending_the_turn_withdraws_its_approval(api, model, conversation, how):
    model.script = [Reply(calls=[Call("echo", {"text": "x"})]), Reply("Fine.")]
    async with api.stream(conversation) as stream:
        await api.send(conversation, "Go", approvals=ASK)
        card = await stream.until("card", type="approval")
        if how == "cancel":
            await api.post(f"/v1/conversations/{conversation}/cancel")
        else:
            await api.turn(conversation, "Never mind", on_busy="interrupt")
        await stream.until("done", end_reason="cancelled")
    assert of_type(stream.frames, "card")[-1]["data"]["status"] == "withdrawn"
    await decide(api, conversation, card, approved=True, expect=409)


async def test_a_request_cannot_loosen_its_conversation(api, model):
    model.script, conversation = (
        [Reply(calls=[Call("echo", {"text": "x"})]), Reply("Oh.")],
        await api.conversation(approvals={"e*": "deny"}),
    )
    frames = await api.turn(conversation, "Go", approvals={"echo": "allow"})
    assert (of_type(frames, "tool_result")[0]["result"]["err_kind"], end_reason(frames)) == ("denied", "completed")
    assert (await api.call("echo", conversation, text="x"))["err_kind"] == "denied"


async def test_a_direct_call_waits_for_approval_too(api):
    conversation = await api.conversation(approvals=ASK)
    call = {"arguments": {"text": "x"}, "conversation_id": conversation}
    pending = await api.post("/v1/tools/echo", call, key="k", expect=202)
    assert pending["status"] == "awaiting_approval"
    await api.post(f"/v1/conversations/{conversation}/approvals/{pending['call_id']}", {"approved": True})
    assert (await api.post("/v1/tools/echo", call, key="k", expect=200))["rows"] == [{"text": "x"}]


async def test_a_delegate_inherits_approvals_and_its_viewers_decide_them(api, model, conversation):
    model.script = [
        Reply(calls=[Call("delegate", {"task": "Echo"})]),
        Reply(calls=[Call("echo", {"text": "x"})]),
        Reply("Echoed."),
        Reply("Done."),
    ]
    async with api.stream(conversation) as stream:
        await api.send(conversation, "Go", approvals=ASK)
        card = await stream.until("card", type="approval")
        await decide(api, card["data"]["conversation_id"], card, approved=True)
        await stream.until("done", end_reason="completed")
    assert card["scope"] == f"delegate:{card['data']['conversation_id']}"
