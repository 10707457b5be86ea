import os
import signal
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from tests.client.command import Command, finish
from tests.support.waiting import eventually
from treadle.demo.story import verdict
from treadle.testing import Call, Gate, Reply

AVERAGES = Reply(calls=[Call("query", {"sql": "SELECT species, round(avg(body_mass_g)) FROM penguins GROUP BY 1"})])


@pytest.fixture
async def treadle(model, tmp_path):
    """The command with no server to find. Its temporary files go in `tmp_path`."""
    settings = {"TREADLE_MODEL": "openai/scripted", "TREADLE_MODEL_URL": model.url}
    async with Command(tmp_path, TMPDIR=str(tmp_path), **settings) as command:
        yield command


def still_running(processes):
    return [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]


async def test_the_demo_kills_the_turn_engine_and_still_gets_its_answer(treadle, model, tmp_path):
    gate = Gate()
    answer = Reply("Gentoos are the heaviest.", hold=gate)
    model.script = lambda request: answer if request["messages"][-1]["role"] == "tool" else AVERAGES
    demo = await treadle.start("demo")
    before = (await demo.stdout.readuntil(b"Sent SIGKILL")).decode()
    started = psutil.Process(demo.pid).children(recursive=True)
    gate.open()
    after = await finish(demo)

    assert after.status == 0
    assert "Gentoo,5076" in before
    for words in ("Gentoos are the heaviest.", "turn_ended", "killed mid-turn"):
        assert words in after.out
    assert not still_running(started)
    assert not list(tmp_path.iterdir())


async def test_ctrl_c_leaves_nothing_behind(treadle, tmp_path):
    demo = await treadle.start("demo")
    await eventually(lambda: list(tmp_path.glob("*/run/turns.pid")), seconds=90)
    started = psutil.Process(demo.pid).children(recursive=True)
    os.killpg(demo.pid, signal.SIGINT)  # As a terminal does, to the group that this test started.

    assert (await finish(demo)).status == 130
    assert not still_running(started)
    assert not list(tmp_path.iterdir())


async def test_a_stack_that_cannot_start_says_why(treadle):
    failed = await treadle("demo", TREADLE_MAX_STEPS="none")
    assert failed.status == 1
    assert "TREADLE_MAX_STEPS" in failed.err


def test_a_kill_after_the_turn_ended_is_not_called_mid_turn():
    ended = datetime(2026, 1, 1, tzinfo=UTC)
    assert "mid-turn" in verdict(ended - timedelta(seconds=1), ended)
    assert "mid-turn" not in verdict(ended + timedelta(seconds=1), ended)
    assert "mid-turn" not in verdict(None, ended)
