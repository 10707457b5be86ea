"""A conversation's paged history."""

import pytest

from tests.history.traces import drop_projections
from tests.support.waiting import eventually
from treadle.testing import Call, Gate, Refusal, Reply

PLAN = {"goal": "Count", "steps": [{"id": "a", "description": "Count them", "success_criteria": "A number"}]}


async def page(api, conversation, **params):
    return await api.get(f"/v1/conversations/{conversation}/messages", **params)


def outline(items):
    return [(item["role"], item["text"], item["status"]) for item in items]


async def test_a_turn_is_one_message_and_one_answer_that_carry_the_rest(api, model):
    model.script = [
        Reply("Let me look.", reasoning="Hm.", calls=[Call("query", {"sql": "FROM birds"}), Call("plan", PLAN)]),
        Reply("There is one."),
    ]
    conversation = await api.conversation()
    dataset = await api.upload("birds.csv", b"n\n1\n", conversation_id=conversation)
    waiting = await page(api, conversation)
    turn = await api.send(conversation, "How many?")
    frames = await api.finished(conversation, turn)
    rating = await api.request(
        "POST", f"/v1/conversations/{conversation}/ratings", json={"turn_id": turn, "rating": "up"}
    )

    user, answer = (read := await page(api, conversation))["items"]
    assert outline([user, answer]) == [("user", "How many?", "completed"), ("assistant", "There is one.", "completed")]
    assert (waiting["items"], waiting["trailing"]["attachments"], read["trailing"]) == ([], user["attachments"], None)
    assert [(each["type"], each["id"]) for each in user["attachments"]] == [("dataset", dataset["id"])]
    assert [(each["type"], each["text"]) for each in answer["passages"]] == [
        ("reasoning", "Hm."),
        ("text", "Let me look."),
    ]
    assert answer["tool_calls"][0]["result"]["rows"] == [{"n": 1}]
    assert [card["id"] for card in answer["cards"]] == [f["display_id"] for f in frames if f["type"] == "card"] != []
    assert (rating.status_code, answer["rating"]) == (204, "up")
    await api.post(
        f"/v1/conversations/{conversation}/ratings", {"turn_id": f"turn_{'0' * 24}", "rating": "up"}, expect=404
    )


async def test_a_failed_turn_says_why(api, model):
    model.script = [Refusal(401, "No.")]
    await api.turn(conversation := await api.conversation(), "Hello")
    [message] = (await page(api, conversation))["items"]
    assert (message["status"], message["error"]["code"]) == ("error", "unauthorized")


async def test_answers_follow_their_messages_through_queues_steering_forks_and_a_rebuild(platform, api, model):
    gate = Gate()
    model.script = [
        Reply(calls=[Call("echo", {"text": "a"})]),
        Reply("One so far.", hold=gate),
        Reply("One."),
        Reply("Two."),
    ]
    conversation = await api.conversation()
    await api.send(conversation, "First")
    await eventually(gate.reached.is_set)
    second, third = await api.send(conversation, "Second"), await api.send(conversation, "Third")
    await api.send(conversation, "Briefly", on_busy="steer")
    assert [item["status"] for item in (await page(api, conversation))["items"]] == ["running"] * 3 + ["queued"] * 2
    await api.post(f"/v1/conversations/{conversation}/cancel", {"turn_id": third})
    gate.open()
    await api.finished(conversation, second)
    await api.call("echo", conversation, text="aside")
    fork = (await api.post(f"/v1/conversations/{conversation}/fork"))["id"]

    whole = await page(api, conversation)
    assert [item["text"] for item in whole["items"]] == ["First", "", "Briefly", "One.", "Second", "Two.", "Third"]
    assert len({item["id"] for item in whole["items"]}) == 7
    assert (await page(api, fork))["items"] == whole["items"]
    for limit in (1, 2, 3):
        path = f"/v1/conversations/{conversation}/messages"
        assert await api.all(path, limit=limit) == whole["items"]
        backwards = await api.all(path, limit=limit, backwards=True)
        pages = [backwards[start : start + limit] for start in range(0, 7, limit)]
        assert [item for each in reversed(pages) for item in each] == whole["items"]
    assert (await page(api, conversation, limit=1, backwards=True))["trailing"] == whole["trailing"] is not None

    listed = await api.all("/v1/conversations")
    await drop_projections(platform)
    await eventually(lambda: _answers(api))
    assert (await page(api, conversation), await api.all("/v1/conversations")) == (whole, listed)


async def _answers(api):
    return (await api.request("GET", "/v1/conversations")).is_success


async def test_a_reload_at_any_moment_of_a_turn_loses_and_doubles_nothing(api, model):
    gate = Gate()
    calls = [Reply(f"Step {n}.", calls=[Call("echo", {"text": str(n)})]) for n in range(4)]
    model.script = [Reply("Earlier."), *calls, Reply("The long answer.", hold=gate)]
    await api.turn(conversation := await api.conversation(), "Before")
    turn, reloads = await api.send(conversation, "Go"), {}

    async def reload():
        reached, newest = gate.reached.is_set(), await page(api, conversation, backwards=True, limit=2)
        reloads[newest["stream_cursor"]] = [item for item in newest["items"] if item["turn_id"] == turn]
        return newest["stream_cursor"] if reached else None

    async with api.stream(conversation, after=await eventually(reload)) as stream:
        partial = await stream.next()
        assert (partial["type"], partial["verb"], partial["data"]["offset"]) == ("text_delta", "replace", 0)
    gate.open()
    await api.finished(conversation, turn)

    for cursor, items in reloads.items():
        async with api.stream(conversation, after=cursor) as stream:
            await stream.until("done", turn_id=turn)
        texts = [text for item in items for text in (*(p["text"] for p in item["passages"]), item["text"])]
        texts += [frame["data"]["text"] for frame in stream.frames if frame["type"] in {"text_complete", "status"}]
        results = [call["id"] for item in items for call in item["tool_calls"] if call["result"]]
        results += [frame["display_id"] for frame in stream.frames if frame["type"] == "tool_result"]
        assert texts == ["Go", *(reply.text for reply in calls), "The long answer."]
        assert len(results) == len(set(results)) == 4


@pytest.mark.parametrize("cursor", ["1", "a.b", "-1.1", f"{'9' * 19}.1"])
async def test_a_made_up_cursor_is_refused(api, cursor):
    await api.get(f"/v1/conversations/{await api.conversation()}/messages", cursor=cursor, expect=422)
