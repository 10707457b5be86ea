import asyncio
import json
import signal
import socket
import subprocess
import sys

from tests.client.command import finish
from tests.support.waiting import eventually
from treadle.testing import Call, Gate, Refusal, Reply

LEGS = [Reply(calls=[Call("query", {"sql": "SELECT sum(legs) AS legs FROM animals"})]), Reply("Ten legs.")]


async def test_ask_prints_only_the_answer_and_shows_its_work_apart(treadle, model, pets):
    model.script = LEGS
    asked = await treadle("ask", "--file", "pets.csv", "--name", "animals", "How many legs?")
    assert (asked.status, asked.out) == (0, "Ten legs.\n")
    assert "pets.csv is the table animals (3 rows, 2 columns)" in asked.err
    assert "SELECT sum(legs)" in asked.err


async def test_ask_as_json_gives_the_whole_turn(treadle, model, pets):
    model.script = LEGS
    [answer] = (await treadle("ask", "--json", "-f", "pets.csv", "--name", "animals", "How many legs?")).objects
    assert (answer["text"], answer["end_reason"], answer["error"]) == ("Ten legs.", "completed", None)
    assert [(call["name"], call["result"]["rows"]) for call in answer["tool_calls"]] == [("query", [{"legs": 10}])]


async def test_chat_continues_a_conversation_and_outlives_a_failed_turn(treadle, api, conversation, model):
    model.script = [Refusal(401, "Wrong key"), Reply("Hello.")]
    chat = await treadle("chat", "--conversation", conversation, typed="Hi\n\nHi again\n")
    assert (chat.status, chat.out) == (1, "Hello.\n")
    assert "The turn failed (unauthorized)" in chat.err
    assert (await api.messages(conversation))[-2:] == [("user", "Hi again"), ("assistant", "Hello.")]


async def test_ctrl_c_cancels_the_turn_and_at_the_prompt_leaves(treadle, model):
    gate = Gate()
    model.script = [Reply("A long answer", hold=gate), Reply("Short.")]
    chat = await treadle.start("chat", "--json")
    chat.stdin.write(b"Go on\n")
    await eventually(gate.reached.is_set)
    chat.send_signal(signal.SIGINT)
    assert json.loads(await chat.stdout.readline())["end_reason"] == "cancelled"
    chat.stdin.write(b"Be brief\n")
    assert json.loads(await chat.stdout.readline())["text"] == "Short."
    chat.send_signal(signal.SIGINT)
    assert (await finish(chat)).status in {0, 130}  # It may not have reached the prompt yet.


async def test_log_follows_a_thread_as_it_grows(treadle, api, conversation, model):
    model.script = [Reply("Hello.")]
    log = await treadle.start("log", conversation, "--follow", "--json")
    events = [json.loads(await log.stdout.readline())]
    await api.send(conversation, "Hi")
    while events[-1]["type"] != "turn_ended":
        events.append(json.loads(await log.stdout.readline()))
    log.send_signal(signal.SIGINT)
    assert (await finish(log)).status == 130
    assert events == await api.events(conversation)


async def test_replay_rebuilds_each_request_as_it_was_sent_without_the_model(treadle, api, conversation, model):
    model.script = [Reply(calls=[Call("query", {"sql": "SELECT 1"})]), Reply("One.")]
    frames = await api.turn(conversation, "What is one?")
    called = next(e["sequence"] for e in await api.events(conversation) if e["type"] == "tool_call_requested")
    whole, partial = await asyncio.gather(
        treadle("replay", conversation, "--json"), treadle("replay", conversation, "--json", "--at", str(called))
    )
    [whole], [partial] = whole.objects, partial.objects

    assert [request["matches"] for request in whole["requests"]] == [True, True]
    assert [request["body"]["messages"] for request in whole["requests"]] == [r["messages"] for r in model.requests]
    assert [(f["cursor"], f["data"]) for f in whole["frames"]] == [(f["id"], f["data"]) for f in frames]
    assert (whole["state"]["turn"], whole["pending"]) == (None, [])
    assert partial["state"]["turn"]["message"]["text"] == "What is one?"
    assert [(pending["sequence"], pending["work"]["name"]) for pending in partial["pending"]] == [(called, "query")]


async def test_log_and_replay_take_any_kind_of_thread(treadle, client, pets):
    dataset = await client.datasets.upload(pets)
    log, replay = await asyncio.gather(treadle("log", dataset.id), treadle("replay", dataset.id))
    assert [line.split()[2] for line in log.out.splitlines()][:2] == ["dataset_uploaded", "dataset_ready"]
    assert '"rows": 3' in replay.out


async def test_no_markup_or_escape_sequence_gets_through(treadle, conversation, model):
    text = "[red]x[/nothing] :smile: \x1b]0;title\x07 \x9b2J"
    model.script = [Reply(calls=[Call("query", {"sql": f"SELECT '{text}' AS t"})]), Reply(text)]
    asked = await treadle("ask", "-c", conversation, text)
    for shown in [
        asked,
        *await asyncio.gather(
            treadle("log", conversation),
            treadle("replay", conversation, "--prompt"),
            treadle("conversations", "show", conversation),
        ),
    ]:
        assert "[red]x[/nothing] :smile:" in shown.out
        assert not set("\x1b\x07\x9b") & set(shown.out + shown.err)


async def test_the_stack_in_this_folder_is_found_unless_a_variable_is_set(treadle, api, conversation, tmp_path):
    (tmp_path / ".treadle/run").mkdir(parents=True)
    (tmp_path / ".treadle/run/url").write_text(api.url)
    (tmp_path / ".treadle/admin.key").write_text(api.key + "\n")
    assert (await treadle("log", conversation, TREADLE_URL="", TREADLE_API_KEY="")).status == 0
    assert "There is no API key" in (await treadle("log", conversation, TREADLE_API_KEY="")).err


async def test_a_failure_is_a_message_and_a_status(treadle, conversation, model, tmp_path):
    model.script = [Refusal(400, "No such model")]
    (tmp_path / "empty.csv").touch()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        failures = {
            "Start it with `treadle up`": treadle("chat", TREADLE_URL=f"http://127.0.0.1:{closed.getsockname()[1]}"),
            "key": treadle("ask", "Hi", TREADLE_API_KEY="wrong"),
            "absent.csv": treadle("ask", "--file", "absent.csv", "Hi"),
            "empty": treadle("ask", "--file", "empty.csv", "Hi"),
            "No such model": treadle("ask", "Hi"),
            "There is no such conversation": treadle("chat", "--conversation", "nonsense"),
            "has no event 99": treadle("replay", conversation, "--at", "99"),
            "--budget-usd": treadle("ask", "--budget-usd", "nan", "Hi"),
            "as in query=ask": treadle("ask", "--approval", "query", "Hi"),
            "There is no service": treadle("serve", "nonsense"),
        }
        for words, failed in zip(failures, await asyncio.gather(*failures.values()), strict=True):
            assert (bool(failed.status), failed.out) == (True, "")
            assert words in failed.err


def test_a_service_starts_without_loading_the_client():
    listing = "import atexit, sys, treadle.cli; atexit.register(lambda: print(*sys.modules)); treadle.cli.main()"
    loaded = subprocess.run([sys.executable, "-c", listing, "serve", "nothing"], capture_output=True, text=True)
    assert "treadle.cli.stack" in loaded.stdout.split()
    assert not {"aiohttp", "httpx", "treadle.sdk", "treadle_contracts"} & set(loaded.stdout.split())
