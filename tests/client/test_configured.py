"""What needs a platform with more models, an agent and a budget."""

import asyncio
import json

import pytest
import yaml

from tests.support.platform import running_platform
from treadle import TreadleError
from treadle.testing import Call, Reply

PNG = b"\x89PNG\r\n\x1a\n" + bytes(16)
COUNTER = {"description": "Counts.", "prompt": "Count.", "output_schema": {"type": "object", "required": ["n"]}}


@pytest.fixture(scope="module")
async def platform(servers, shared_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("configured")
    seeing = {"url": shared_model.url, "capabilities": ["vision"], "price": {"input": 1000, "output": 0}}
    models = {"openai/seeing": seeing, "openai/scripted": {"url": shared_model.url, "price": {"input": 0, "output": 0}}}
    budgets = [{"scope": "user", "limit_usd": 900, "period": "day"}]
    (folder / "agents").mkdir()
    (folder / "agents/counter.yaml").write_text(yaml.safe_dump(COUNTER))
    config = folder / "treadle.yaml"
    config.write_text(yaml.safe_dump({"agents_dir": "agents", "models": models, "budgets": budgets}))
    async with running_platform(servers, folder, shared_model, ("gateway", "turns"), config=config) as running:
        yield running


async def test_a_pipe_gets_the_output_of_the_answer_that_passed(treadle, model):
    model.script = [Reply("Seven."), Reply('```json\n{"n": 7}\n```')]
    asked = await treadle("ask", "--agent", "counter", "How many?")
    assert (asked.status, json.loads(asked.out)) == (0, {"n": 7})
    assert "Seven.\nit is not JSON" in asked.err


async def test_an_image_is_sent_and_replay_names_its_blob(treadle, client, conversation, model, tmp_path):
    model.script = [Reply("A square.")]
    (tmp_path / "shape.png").write_bytes(PNG)
    asked = await treadle("ask", "-c", conversation, "--model", "openai/seeing", "--image", "shape.png", "What is it?")
    assert (asked.out, "10 tokens in, 5 out, $0.010" in asked.err) == ("A square.\n", True)

    [image] = (await anext(client.conversations.messages(conversation))).attachments
    prompt, budgets = await asyncio.gather(treadle("replay", conversation, "--prompt"), treadle("budgets"))
    assert (prompt.status, image.blob.sha256 in prompt.out) == (0, True)
    assert budgets.out.splitlines()[1].split()[:5] == ["user", "$900.00", "a", "day", "$0.010"]
    assert await client.conversations.image(conversation, image.blob.sha256) == PNG


async def test_what_is_no_image_is_refused(client, conversation, tmp_path):
    (tmp_path / "huge.png").write_bytes(PNG + bytes(5 * 2**20))
    for image, words in [(b"text", "not a PNG"), (tmp_path / "huge.png", "huge.png is over the limit")]:
        with pytest.raises(TreadleError, match=words):
            await client.conversations.send(conversation, "And this?", images=[image])


async def test_a_fork_finishes_the_open_turn_with_another_model(treadle, api, conversation, model):
    model.script = [Reply(calls=[Call("absent", {})]), Reply("First."), Reply("Second.")]
    await api.turn(conversation, "Hi")
    at = next(e["sequence"] for e in await api.events(conversation) if e["type"] == "tool_call_finished")

    [answer] = (await treadle("fork", conversation, "--at", str(at), "--model", "openai/seeing", "--json")).objects
    assert (answer["text"], answer["usage"]["calls"], model.requests[-1]["model"]) == ("Second.", 1, "seeing")
    diff, idle = await asyncio.gather(
        treadle("diff", conversation, answer["conversation_id"], "--json"), treadle("fork", conversation, "--json")
    )
    [comparison] = diff.objects
    assert [(change["aspect"], *change["b"]) for change in comparison["changes"]] == [
        ("messages", "assistant: Second."),
        ("models", "openai/seeing (chat, agent default)"),
    ]
    assert [side["cost_usd"] for side in comparison["usage"].values()] == [0, pytest.approx(0.01)]
    assert (idle.status, idle.objects[0]["turn_id"]) == (0, None)
