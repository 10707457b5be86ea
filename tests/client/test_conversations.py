"""Choices, a second message, and looking back."""

import asyncio

import pytest

from tests.support.waiting import eventually
from treadle import Choices, Client, TreadleError
from treadle.testing import Call, Gate, Reply


async def ending(frames):
    return [frame async for frame in frames][-1].data["end_reason"]


async def test_choices_hold_for_a_conversation_or_for_one_turn(client, model):
    model.script = lambda _: Reply(calls=[Call("echo", {"text": str(len(model.requests))})])
    conversation = (await client.conversations.create(choices=Choices(max_steps=2))).id
    assert await ending(client.conversations.ask(conversation, "Go", choices=Choices(max_steps=1))) == "error"
    assert len(model.requests) == 1
    assert await ending(client.conversations.ask(conversation, "Go")) == "error"
    assert len(model.requests) == 3


async def test_a_second_message_is_rejected_or_steers(treadle, client, api, conversation, model):
    gate = Gate()
    model.script = [Reply("In miles.", hold=gate), Reply("In kilometres.")]
    running = await client.conversations.send(conversation, "How far?")
    await eventually(gate.reached.is_set)
    with pytest.raises(TreadleError, match="A turn is running"):
        await client.conversations.send(conversation, "Hello?", on_busy="reject")
    assert await client.conversations.send(conversation, "By road", on_busy="steer") == running

    steering = await treadle.start("ask", "-c", conversation, "--on-busy", "steer", "Use metric")
    await steering.stderr.readuntil(b"Steering the running turn")
    gate.open()
    assert (await steering.communicate())[0] == b"In kilometres.\n"


async def test_a_second_message_interrupts(client, conversation, model):
    gate = Gate()
    model.script = [Reply("A long answer", hold=gate), Reply("Short.")]
    first = await client.conversations.send(conversation, "Go on")
    await eventually(gate.reached.is_set)
    assert await ending(client.conversations.ask(conversation, "Stop", on_busy="interrupt")) == "completed"
    assert await ending(first.frames()) == "cancelled"


async def test_a_new_client_does_not_read_the_earlier_turns(relay, api, conversation, model):
    model.script = [Reply("Aardvark."), Reply("Badger."), Reply("Zebra.")]
    for text in ("First?", "Second?"):
        await api.turn(conversation, text)
    async with Client(relay.url, api.key) as client:
        await ending(client.conversations.ask(conversation, "Last?"))
    assert (b"Zebra" in relay.received, b"Aardvark" in relay.received) == (True, False)


async def test_history_pages_backwards_and_the_stream_goes_on_from_it(client, api, conversation, model):
    model.script = [Reply("One."), Reply("Two.")]
    await api.turn(conversation, "1?")
    newest = await client.conversations.history(conversation, limit=1)
    older = await client.conversations.history(conversation, limit=1, before=newest.next_cursor)
    await api.turn(conversation, "2?")

    assert [message.text for message in (*older.items, *newest.items)] == ["1?", "One."]
    assert (await anext(client.conversations.stream(conversation, after=newest.stream_cursor))).data["text"] == "2?"


async def test_conversations_are_found_read_renamed_and_rated(treadle, client, api, conversation, model):
    plan = {"goal": "Count", "steps": [{"id": "a", "description": "Look", "success_criteria": "Seen"}]}
    model.script = [Reply("Let me plan.", calls=[Call("plan", plan)]), Reply("Seven puffins.")]
    await api.turn(conversation, "How many birds?")
    await api.conversation(title="Another")
    await asyncio.gather(
        treadle("conversations", "rename", conversation, "Census"), treadle("conversations", "rate", conversation, "up")
    )
    listed, found, shown, session = await asyncio.gather(
        treadle("conversations", "list", "--limit", "1"),
        treadle("conversations", "search", "puffins", "--json"),
        treadle("conversations", "show", conversation),
        treadle("conversations", "session", conversation),
    )

    assert ("Another" in listed.out, "Census" in listed.out, "--limit" in listed.err) == (True, False, True)
    assert [(each["id"], each["title"]) for each in found.objects] == [(conversation, "Census")]
    places = [shown.out.index(words) for words in ("birds?", "rated up", "Let me plan.", "→ plan", "Seven puffins.")]
    assert places == sorted(places)
    assert "[ ] a. Look" in session.out


async def test_erasing_needs_a_yes(treadle, client, conversation):
    for refused in await asyncio.gather(
        treadle("conversations", "erase", conversation, typed="y\n"),
        treadle.at_a_terminal("conversations", "erase", conversation, typed="\n"),
    ):
        assert refused.status == 1
    assert (await client.conversations.get(conversation)).id == conversation

    assert (await treadle.at_a_terminal("conversations", "erase", conversation, typed="y\n")).status == 0
    with pytest.raises(TreadleError, match="no such conversation"):
        await client.conversations.get(conversation)
