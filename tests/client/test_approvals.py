import asyncio

import pytest

from tests.client.command import finish
from treadle import AwaitingApproval, Choices
from treadle.testing import Call, Reply

ASKING = ("--approval", "echo=ask")


def echoes(*texts):
    return Reply(calls=[Call("echo", {"text": text}) for text in texts])


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


async def held(client, conversation):
    """Starts a turn that stops for an approval."""
    async for frame in client.conversations.ask(conversation, "Echo", choices=Choices(approvals={"echo": "ask"})):
        if frame.type == "card":
            return frame.data["data"]["call_id"]
    raise AssertionError("the turn asked for no approval")


async def test_at_a_terminal_each_call_is_approved_denied_or_edited(treadle, model):
    model.script = [echoes("one", "two", "three"), Reply("Done.")]
    typed = '\ny\nn\nToo loud\ne\n[1]\ne\n{"text": "edited"}\n'
    asked = await treadle.at_a_terminal("ask", "Echo", *ASKING, typed=typed)

    assert (asked.status, asked.out) == (0, "Done.\n")
    assert "must be one JSON object" in asked.err
    approved, denied, edited = results(model.requests[-1])
    assert ("one" in approved, "Too loud" in denied, "edited" in edited) == (True, True, True)


async def test_ctrl_d_at_the_question_cancels_the_turn(treadle, model):
    model.script = [echoes("one", "two")]
    asked = await treadle.at_a_terminal("ask", "Echo", *ASKING, typed="\x04")
    assert (asked.status, asked.out, asked.err.count("Run it?")) == (1, "", 1)
    assert "The turn was cancelled" in asked.err


async def test_a_delegates_call_is_decided_in_its_own_conversation_and_its_reply_is_not_the_answer(treadle, model):
    delegating = Reply(calls=[Call("delegate", {"task": "Echo it"})])
    model.script = [delegating, echoes("inner"), Reply("The delegate's words."), Reply("The answer.")]
    asked = await treadle.at_a_terminal("ask", "Delegate", *ASKING, "--json", typed="y\n")

    [answer] = asked.objects
    assert "Approval is needed for a delegate" in asked.err
    assert (answer["text"], answer["usage"]["calls"]) == ("The answer.", 4)
    assert [call["name"] for call in answer["tool_calls"]] == ["delegate"]


async def test_with_no_terminal_ask_says_what_to_do_and_leaves_the_turn_waiting(treadle, api, model):
    model.script = [echoes("one"), Reply("Done.")]
    asked = await treadle("ask", "Echo", *ASKING)
    [pending] = (await treadle("approvals", "list", "--json")).objects
    ids = pending["conversation_id"], pending["call_id"]
    assert (asked.status, asked.out) == (3, "")
    assert "treadle approvals approve {} {}".format(*ids) in asked.err

    assert (await treadle("approvals", "approve", *ids, "--arguments", '{"text": "edited"}')).status == 0
    async with api.stream(ids[0]) as stream:
        await stream.until("done")
    assert "edited" in results(model.requests[-1])[0]
    again = await treadle("approvals", "deny", *ids)
    assert (again.status, "decided already" in again.err) == (1, True)


async def test_a_message_queued_behind_an_approval_tells_of_it_and_can_wait(treadle, client, conversation, model):
    model.script = [echoes("one"), Reply("First."), Reply("Second.")]
    call_id = await held(client, conversation)
    asking = await treadle.start("ask", "-c", conversation, "--wait", "Next")
    await asking.stderr.readuntil(f"approve {conversation} {call_id}".encode())
    await client.approvals.decide(conversation, call_id, approved=False)
    asked = await finish(asking)
    assert (asked.status, asked.out, "First." in asked.err) == (0, "Second.\n", True)


async def test_chat_begins_with_the_approval_that_was_left_waiting(treadle, client, conversation, model):
    model.script = [echoes("one"), Reply("First."), Reply("Second.")]
    await held(client, conversation)
    chat = await treadle.at_a_terminal("chat", "-c", conversation, typed="y\nNext\n\x04")
    assert (chat.status, chat.out, "First." in chat.err) == (0, "Second.\n", True)


async def test_a_direct_call_that_needs_approval_raises_and_its_result_can_be_awaited(relayed, relay, client):
    conversation = (await client.conversations.create(choices=Choices(approvals={"*": "ask"}))).id
    plan = {"goal": "Rest", "steps": [{"id": "1", "description": "Sit", "success_criteria": "Seated"}]}
    with pytest.raises(AwaitingApproval) as raised:
        await relayed.tools.call("plan", plan, conversation_id=conversation)
    assert relay.sent.count(b"POST ") == 1

    ids = raised.value.conversation_id, raised.value.call_id
    result, _ = await asyncio.gather(client.tools.result(*ids), client.approvals.decide(*ids, approved=True))
    assert [card.data["goal"] for card in result.cards] == ["Rest"]
