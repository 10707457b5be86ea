"""Delegates are conversations of their own, seen through their parent's stream."""

from tests.support.api import end_reason, of_type
from tests.support.waiting import eventually
from treadle.testing import Call, Gate, Reply


def by_task(**replies):
    """Answers by the conversation's first message, and after a tool call repeats its result."""

    def script(body):
        last, task = body["messages"][-1], next(m["content"] for m in body["messages"] if m["role"] == "user")
        return Reply(f"{task} got: {last['content']}") if last["role"] == "tool" else replies[task]

    return script


def delegate(task, **more):
    return Reply(calls=[Call("delegate", {"task": task, **more})])


async def test_a_delegate_streams_under_its_own_scope_and_is_paid_for_once(api, model, conversation):
    gate = Gate()
    await api.upload("t.csv", b"n\n1\n", conversation_id=conversation)
    model.script = by_task(Go=delegate("Count"), Count=Reply("There is one.", hold=gate))
    async with api.stream(conversation) as stream:
        turn = await api.send(conversation, "Go")
        delta = await stream.until("text_delta")
        gate.open()
        await stream.until("done")

    [child] = [started["child_id"] for started in await api.events(conversation, "child_started")]
    assert (delta["scope"], delta["data"]["turn_id"]) == (f"delegate:{child}", turn)
    complete = [(f["scope"], f["data"]["text"]) for f in stream.frames if f["type"] == "text_complete"]
    assert complete == [(f"delegate:{child}", "There is one."), ("main", "Go got: There is one.")]
    assert "Table t" in model.requests[1]["messages"][0]["content"]
    assert len(of_type(stream.frames, "cost")) == 3
    charged = [await api.events(thread, "usage_recorded") for thread in (conversation, child)]
    assert [[usage["account"]["turn_id"] for usage in usages] for usages in charged] == [[turn, turn], [turn]]
    async with api.stream(conversation) as again:
        await again.until("done")
    assert again.frames == [frame for frame in stream.frames if frame["id"]]
    await api.post(f"/v1/conversations/{child}/messages", {"text": "Hello"}, expect=409)


async def test_a_batch_runs_at_once_and_answers_in_order_despite_a_failure(api, model, conversation):
    slow, batch = Gate(), Call("delegate_batch", {"tasks": [{"task": task} for task in "ABC"]})
    failing = Reply(chunks=[{"error": {"message": "No", "code": 400}}])
    model.script = by_task(Go=Reply(calls=[batch]), A=Reply("a!", hold=slow), B=failing, C=Reply("c!"))
    async with api.stream(conversation) as stream:
        await api.send(conversation, "Go")
        await stream.until("text_complete", text="c!")
        slow.open()
        await stream.until("done", end_reason="completed")
    answer = of_type(stream.frames, "text_complete")[-1]["text"]
    assert answer.index("1 of 3 tasks") < answer.index("a!") < answer.index("No answer") < answer.index("c!")


async def test_depth_and_width_are_limited(api, model, conversation):
    model.script = by_task(Go=delegate("Go"))
    assert end_reason(await api.turn(conversation, "Go")) == "completed"
    assert len(model.requests) == 6, "the turn and two levels below it, each asked twice"

    model.script = [
        Reply(calls=[Call("delegate_batch", {"tasks": [{"task": "A"}] * 9})]),
        delegate("A", agent="x"),
        Reply("Oh."),
    ]
    hints = [data["result"]["message"] for data in of_type(await api.turn(conversation, "More"), "tool_result")]
    assert ("8 delegates" in hints[0], "cannot delegate to x" in hints[1]) == (True, True)


async def test_cancel_reaches_grandchildren(api, model, conversation):
    gate = Gate()
    model.script = by_task(Go=delegate("Child"), Child=delegate("Grandchild"), Grandchild=Reply("Slow", hold=gate))
    async with api.stream(conversation) as stream:
        await api.send(conversation, "Go")
        await stream.until("text_delta")
        await api.post(f"/v1/conversations/{conversation}/cancel")
        await stream.until("done", end_reason="cancelled")
        await eventually(gate.abandoned.is_set)
        await stream.until("cost", estimated=True)


async def test_call_llm_is_one_bare_question_and_anyone_may_ask_it(api, model):
    model.script = [Reply("Paris.")]
    assert (await api.call("call_llm", prompt="Capital of France?", system="Be brief."))["text"] == "Paris."
    [request] = model.requests
    assert "tools" not in request
    assert [message["content"] for message in request["messages"]] == ["Be brief.", "Capital of France?"]
