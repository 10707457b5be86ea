"""Real turns, first against a stand-in for the fabric that a test controls, and then against the fabric itself."""

import asyncio
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from pydantic_core import to_json

from tests.knowledge.recalling import known
from tests.support.api import end_reason, of_type
from tests.support.platform import running_platform
from tests.support.waiting import eventually
from treadle.replay.checking import check
from treadle.testing import Call, Reply
from treadle_contracts.knowledge import Recall, Recollection
from treadle_contracts.queries import Ping, Pong
from treadle_contracts.subjects import Subjects
from treadle_contracts.threads import Commit
from treadle_contracts.values import Opaque

METRIC = known("metric", "Wants metric units.")


@pytest.fixture(scope="module")
async def platform(servers, shared_model, tmp_path_factory):
    """With recall as it is by default, and no fabric until a test brings one."""
    folder = tmp_path_factory.mktemp("knowledge")
    (folder / "agents").mkdir()
    (folder / "agents" / "quiet.yaml").write_text("prompt: Help.\nlimits: {recall_tokens: 0}")
    (folder / "agents" / "naming.yaml").write_text("prompt: Help.\ntools: ['*', copy_tattoo]")
    tenants = {
        "many": {"tool_modules": [str(Path(__file__).with_name("many_tools.py"))]},
        "frugal": {"limits": {"recall_tokens": 300}},
    }
    models = {"openai/small": {"url": shared_model.url, "tool_calling": "constrained"}}
    (folder / "treadle.yaml").write_text(yaml.safe_dump({"agents_dir": "agents", "tenants": tenants, "models": models}))
    settings = {"config": folder / "treadle.yaml", "limits": "{}", "recall_timeout_seconds": 2}
    async with running_platform(servers, folder, shared_model, ("gateway", "turns", "tools"), **settings) as running:
        for tenant in tenants:
            await running.api().post("/v1/tenants", {"id": tenant})
        yield running


@pytest.fixture
async def fabric(platform):
    """Hears every `Recall`, and answers nothing at all while it is `silent`."""
    stand_in = SimpleNamespace(asked=[], silent=False)

    async def hear(message):
        query_type, answer = Ping, Pong()
        if message.subject.endswith(Recall.name):
            query_type, answer = Recall, Recollection(known=(METRIC,))
            stand_in.asked.append(Recall.model_validate_json(message.data))
        if not stand_in.silent:
            await platform.nats.publish(message.reply, to_json(query_type.reply_type()(answer=answer)))

    subscription = await platform.nats.subscribe(Subjects(platform.prefix).query("fabric", "*"), cb=hear)
    await platform.nats.flush()
    yield stand_in
    await subscription.unsubscribe()


@pytest.fixture
async def real_fabric(platform):
    """With a turn engine that waits long enough for it on a busy machine."""
    platform.kill("turns")
    await platform.start("fabric", "turns", recall_timeout_seconds=8)
    yield
    platform.kill("fabric")


def warnings(frames):
    return [warning["code"] for warning in of_type(frames, "warning")]


def shown(request):
    return {tool["function"]["name"] for tool in request["tools"]}


async def test_what_is_recalled_reaches_only_the_model_and_replays(platform, fabric, model):
    api, model.script = await platform.member("frugal"), [Reply("Two kilograms."), Reply("Three.")]
    conversation = await api.conversation()
    frames = [*await api.turn(conversation, "How heavy?"), *await api.turn(conversation, "And now?")]
    first, _, second = (message["content"] for message in model.requests[1]["messages"][1:])
    assert first.endswith("[USER_CONTEXT]\n- Wants metric units.\n\n[USER_MESSAGE]\nHow heavy?")
    assert second == "And now?"
    assert [(each.text, each.tokens, each.tools) for each in fabric.asked] == [
        ("How heavy?", 300, ()),
        ("And now?", 300, ()),
    ]
    assert METRIC.text not in repr([frames, await api.messages(conversation)])
    commits = await api.all(f"/v1/threads/{conversation}/commits")
    assert (len(commits), json.dumps(commits).count(METRIC.text)) == (5, 1)
    assert check(conversation, [*map(Commit[Opaque, Opaque].model_validate, commits)]).divergence is None


async def test_delegates_and_forks_recall_for_their_own_message(api, fabric, model):
    model.script = [
        Reply(calls=[Call("delegate", {"task": "Weigh it"})]),
        Reply("Two kilograms."),
        Reply(calls=[Call("call_llm", {"prompt": "Spell it"})]),
        Reply("Two."),
        Reply("Done."),
        Reply("Forked."),
    ]
    conversation = await api.conversation()
    await api.turn(conversation, "How heavy?")
    await api.post(f"/v1/conversations/{conversation}/fork", {"at_sequence": 2, "text": "How long?"})
    await eventually(lambda: len(model.requests) == 6)
    assert [each.text for each in fabric.asked] == ["How heavy?", "Weigh it", "How long?"]
    assert [METRIC.text in repr(model.requests[number]) for number in (1, 3, 5)] == [True, False, True]


async def test_nothing_is_recalled_for_a_direct_call_a_small_model_or_an_agent_without_recall(api, fabric, model):
    model.script = [Reply("Hello."), Reply("Hello.")]
    await api.call("echo", text="Hello")
    for choices in ({"agent": "quiet"}, {"model": "openai/small"}):
        assert end_reason(await api.turn(await api.conversation(**choices), "Hello")) == "completed"
    assert fabric.asked == []


async def test_a_fabric_that_misses_the_deadline_is_not_waited_for_again_until_it_answers(api, fabric, model):
    conversation, fabric.silent = await api.conversation(), True

    async def warned():
        model.script = [Reply("Hello.")]
        frames = await api.turn(conversation, "Hello")
        assert end_reason(frames) == "completed"
        return warnings(frames)

    async def recovered():
        return not await warned()

    assert [await warned(), await warned()] == [["recall_incomplete"]] * 2
    assert len(fabric.asked) == 1
    fabric.silent = False
    await eventually(recovered)
    assert METRIC.text in model.requests[-1]["messages"][-1]["content"]


async def test_with_no_fabric_a_turn_is_warned_and_shown_the_built_in_tools_first(platform, model):
    many, model.script = await platform.member("many"), [Reply("Hello.")]
    frames = await many.turn(await many.conversation(), "Hello")
    assert (end_reason(frames), warnings(frames)) == ("completed", ["recall_incomplete"])
    assert len(shown(model.requests[0])) == 80
    assert shown(model.requests[0]) >= {"query", "train_model", "plan"}


@pytest.mark.timeout(300)
async def test_300_tools_are_embedded_ahead_and_the_nearest_are_shown(platform, real_fabric, model):
    many = await platform.member("many")

    async def embedded():
        await asyncio.sleep(0.25)  # Asking without a pause would take the cores from the embedding.
        [progress] = await platform.api().all("/v1/embedding-models")
        return progress["embedded"] > 300 and not progress["pending"]

    await eventually(embedded, seconds=240)
    model.script = [Reply("One."), Reply(calls=[Call("approve_glacier", {})]), Reply("Two.")]
    conversation = await many.conversation(agent="naming")
    await many.turn(conversation, "How many colonies of honey bees do we keep?")
    frames = await many.turn(conversation, "Book the ceremony for the bride and groom")
    bees, marriage = map(shown, model.requests[:2])
    assert (len(bees), len(marriage)) == (80, 80)
    assert bees >= {"count_beehive", "copy_tattoo", "query"}
    assert marriage >= {"schedule_wedding", "count_beehive", "copy_tattoo"}
    assert "approve_glacier" not in marriage
    assert of_type(frames, "tool_result")[0]["result"]["kind"] == "ok"
    assert len(await many.events(conversation, "config_changed")) == 1
    recalled = await many.events(conversation, "knowledge_recalled")
    assert max(len(json.dumps(event)) for event in recalled) < 3000
