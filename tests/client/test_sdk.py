import pytest

from treadle import Client, TreadleError
from treadle.testing import Call, Gate, Reply


async def read(items):
    return [item async for item in items]


async def test_a_question_about_a_file_is_answered_from_it(client, conversation, model, pets):
    model.script = [Reply(calls=[Call("query", {"sql": "SELECT sum(legs) AS legs FROM pets"})]), Reply("Ten legs.")]
    dataset = await client.datasets.upload(pets, conversation_id=conversation)
    frames = {frame.type: frame.data async for frame in client.conversations.ask(conversation, "How many legs?")}

    assert (dataset.name, dataset.rows) == ("pets", 3)
    assert frames["tool_result"]["result"]["rows"] == [{"legs": 10}]
    assert frames["done"]["end_reason"] == "completed"
    messages = await read(client.conversations.messages(conversation))
    assert (messages[0].text, messages[-1].text) == ("How many legs?", "Ten legs.")


async def test_turns_sent_together_each_get_only_their_own_frames(client, conversation, model):
    model.script = [Reply("One."), Reply("Two.")]
    first, second = [await client.conversations.send(conversation, text) for text in ("1?", "2?")]
    for turn, expected in [(second, "Two."), (first, "One.")]:
        assert [frame.data["text"] async for frame in turn.frames() if frame.type == "text_complete"] == [expected]


async def test_a_later_turn_does_not_read_the_earlier_ones_again(relayed, relay, conversation, model):
    model.script = [Reply("Aardvark."), Reply("Zebra.")]
    await read(relayed.conversations.ask(conversation, "First?"))
    relay.received = b""
    await read(relayed.conversations.ask(conversation, "Last?"))
    assert b"Zebra" in relay.received
    assert b"Aardvark" not in relay.received


async def test_a_repeated_key_gives_the_old_turn_and_its_frames(client, conversation, model):
    model.script = [Reply("Once.")]
    first = await client.conversations.send(conversation, "Hello", idempotency_key="greeting")
    stored = [frame for frame in await read(first.frames()) if "offset" not in frame.data]
    again = await client.conversations.send(conversation, "Hello", idempotency_key="greeting")
    assert again == first
    assert await read(again.frames()) == stored


async def test_a_stream_carries_on_from_a_frames_cursor(client, conversation, model):
    model.script = [Reply("Hello.")]
    first, second, *_ = await read(client.conversations.ask(conversation, "Hi"))
    assert await anext(client.conversations.stream(conversation, after=first.cursor)) == second


async def test_a_cancelled_turn_ends_as_cancelled(client, conversation, model):
    model.script = [Reply("A long answer", hold=Gate())]
    async for frame in client.conversations.ask(conversation, "Go on"):
        if frame.type == "text_delta" and frame.verb == "replace":
            accepted = await client.conversations.cancel(conversation)
    assert frame.data == {"turn_id": accepted.turn_id, "end_reason": "cancelled"}


async def test_lists_are_read_across_their_pages(client, conversation, model, monkeypatch):
    monkeypatch.setattr("treadle.sdk.transport.PAGE_SIZE", 2)
    model.script = [Reply("Hello.")]
    await read(client.conversations.ask(conversation, "Hi"))
    events, commits = await read(client.threads.events(conversation)), await read(client.threads.commits(conversation))

    assert events[-1].type == "turn_ended"
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
    assert [event.data.type for commit in commits for event in commit.events] == [event.type for event in events]
    assert await read(client.threads.events(conversation, after=3)) == events[3:]


async def test_upload_options_reach_the_reader_and_the_catalog(client, tmp_path):
    file = tmp_path / "prices.csv"
    file.write_bytes("café;day;price\nthé;03/04/2025;1,5\n".encode("latin-1"))
    dataset = await client.datasets.upload(file, name="menu", encoding="latin-1", decimal=",", date_order="dmy")
    result = await client.tools.call("query", {"sql": "SELECT * FROM menu"})

    assert result.rows == ({"café": "thé", "day": "2025-04-03", "price": 1.5},)
    assert (await client.datasets.get(dataset.id)).columns == dataset.columns
    assert [entry.id async for entry in client.datasets.list()] == [dataset.id]


async def test_a_tools_hint_is_a_result(client):
    assert "query" in [tool.name async for tool in client.tools.list()]
    assert (await client.tools.call("query", {"sql": "SELECT * FROM nowhere"})).kind == "hint"


async def test_a_new_tenants_key_is_used_from_the_environment(platform, conversation, monkeypatch):
    async with Client(platform.url, platform.key) as admin:
        await admin.wait_ready()
        key = await admin.keys.create((await admin.tenants.create("sdk-users")).id, "member", user="ada")
    monkeypatch.setenv("TREADLE_URL", platform.url)
    monkeypatch.setenv("TREADLE_API_KEY", key.key)
    async with Client() as ada:
        own = await ada.conversations.create()
        assert (await anext(ada.threads.events(own.id))).data["owner"]["user"] == "ada"


@pytest.mark.parametrize("wrong", ["conversation_" + "0" * 24, "a/b?c#d", "..", "", "\udcff"])
async def test_a_wrong_id_raises_the_servers_problem(client, wrong):
    with pytest.raises(TreadleError) as raised:
        await anext(client.conversations.stream(wrong))
    assert raised.value.problem.status == 404
    assert str(raised.value) == raised.value.problem.detail


async def test_only_a_regular_file_is_uploaded(client, tmp_path):
    with pytest.raises(FileNotFoundError):
        await client.datasets.upload(tmp_path / "absent.csv")
    with pytest.raises(OSError, match="not a regular file"):
        await client.datasets.upload(tmp_path)


@pytest.mark.parametrize(
    ("url", "key", "code"),
    [
        ("localhost:1", "k", "bad_url"),
        ("http://localhost:x", "k", "bad_url"),
        ("http://localhost", "clé", "bad_api_key"),
    ],
)
def test_an_unusable_argument_is_named(url, key, code):
    with pytest.raises(TreadleError) as raised:
        Client(url, key)
    assert raised.value.problem.code == code
