"""A stream can be resumed at any point through any gateway, with nothing lost or doubled."""

from contextlib import AsyncExitStack

from tests.promises.scripts import calls_then_answer
from tests.support.waiting import eventually
from treadle.testing import Gate, Reply


async def test_resuming_after_each_frame_gives_the_unbroken_stream(platform, api, model):
    model.script, conversation = calls_then_answer(("echo", {"text": "x"})), await api.conversation()
    async with api.stream(conversation) as live:
        await api.send(conversation, "Go")
        await live.until("done")
    unbroken = [frame for frame in live.frames if frame["id"]]

    resumed, gateways = [], platform.running("gateway")
    for n in range(len(unbroken)):
        async with platform.api(api.key, gateways[n % 2]).stream(
            conversation, resumed[-1]["id"] if n else None
        ) as stream:
            resumed.append(await stream.next())

    assert resumed == unbroken


async def test_a_long_conversation_resumes_and_pages_from_anywhere(api, model):
    model.script, conversation = lambda _: Reply("Yes."), await api.conversation()
    turns = [await api.send(conversation, "Go") for _ in range(60)]
    async with api.stream(conversation) as whole:
        await whole.until("done", turn_id=turns[-1])
    stored = [frame for frame in whole.frames if frame["id"]]
    for place in range(0, len(stored) - 1, 23):
        async with api.stream(conversation, stored[place]["id"]) as stream:
            assert await stream.next() == stored[place + 1]
    assert await api.all(f"/v1/threads/{conversation}/events", limit=37) == await api.events(conversation)
    assert len(await api.all(f"/v1/conversations/{conversation}/messages", limit=7)) == 120


async def test_a_viewer_whose_gateway_dies_gets_the_text_so_far_from_another(platform, api, model):
    gate, conversation = Gate(), await api.conversation()
    model.script = [Reply("One two three", hold=gate)]
    first, second = platform.running("gateway")
    async with platform.api(api.key, first).stream(conversation) as before:
        await api.send(conversation, "Go")
        delta = await before.until("text_delta")
        first.kill()

    async with platform.api(api.key, second).stream(conversation, before.frames[-2]["id"]) as after:
        assert await after.next() == delta
        gate.open()
        await after.until("done")
    assert [frame["type"] for frame in after.frames if frame["id"]] == ["cost", "text_complete", "idle", "done"]


async def test_viewers_cost_no_consumer_and_do_not_hold_up_a_stop(platform, api, model):
    async def consumers():
        streams = [await platform.jetstream.stream_info(platform.stream(name)) for name in ("log", "live")]
        return sum(stream.state.consumer_count for stream in streams)

    model.script, conversation = [Reply("Hello.")], await api.conversation()
    [gateway] = await platform.start("gateway", drain_seconds=100)
    async with AsyncExitStack() as stack:
        viewers = [
            await stack.enter_async_context(platform.api(api.key, gateway).stream(conversation)) for _ in range(200)
        ]
        await api.send(conversation, "Go")
        for viewer in viewers:
            await viewer.until("done")
        assert await consumers() == 0

        gateway.process.terminate()

        assert [await viewer.next() for viewer in viewers] == [None] * 200
    assert await gateway.exited() == 0


async def test_dropped_viewers_leave_no_connection_behind(platform, api):
    conversation, gateway = await api.conversation(), platform.running("gateway")[0]
    baseline = gateway.open_files()
    for _ in range(200):
        async with api.stream(conversation):
            pass
    await eventually(lambda: gateway.open_files() <= baseline)
