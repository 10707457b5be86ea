"""How soon `treadle up` is ready, and how soon a turn carries on after one of its services is killed.

A replica counts as up once it listens on a port, and a turn as resumed once its client has the `done` frame.
The one is a little early and the other a little late, so the time between them is an upper bound.
"""

import asyncio
import os
import signal
import sys
import time
from contextlib import suppress

import psutil

from benchmarks.servers import scratch_folder, treadle_stack
from benchmarks.tables import print_table, spread
from treadle import Client
from treadle.demo.stack import Stack
from treadle.testing import Call, Gate, Reply, ScriptedModel
from treadle_local.servers.packages import server_binaries

VICTIMS = ("turns", "tools", "gateway")
START_TARGET_SECONDS = 15
RESUME_TARGET_SECONDS = 5


def report_recovery(rounds: int) -> None:
    server_binaries()  # Fills the cache, so that no start below includes a download.
    starts: dict[str, list[float]] = {"a new data folder": [], "the same folder again": []}
    kills: dict[str, list[tuple[float, float]]] = {victim: [] for victim in VICTIMS}
    for number in range(1, rounds + 1):
        print(f"recovery, round {number} of {rounds}", file=sys.stderr)
        with ScriptedModel() as model, scratch_folder() as folder:
            for case, seconds in starts.items():
                began = time.perf_counter()
                with treadle_stack(folder, model.url) as stack:
                    seconds.append(time.perf_counter() - began)
                    if case == "the same folder again":
                        for victim in VICTIMS:
                            kills[victim].append(asyncio.run(_kill_mid_turn(stack, model, victim)))

    print_table(
        ["treadle up, with", "Start to ready, s", "Target, s"],
        [[case, spread(seconds), str(START_TARGET_SECONDS)] for case, seconds in starts.items()],
    )
    print_table(
        ["SIGKILL of", "Kill to replica up, s", "Replica up to turn done, s", "Target, s"],
        [
            [victim, *(spread(span, 2) for span in zip(*spans, strict=True)), str(RESUME_TARGET_SECONDS)]
            for victim, spans in kills.items()
        ],
    )


async def _kill_mid_turn(stack: Stack, model: ScriptedModel, victim: str) -> tuple[float, float]:
    """The seconds from the kill to the replica, and from the replica to the end of the turn."""
    gate, pid = Gate(), stack.pid(victim)
    call, answer = Reply(calls=[Call("echo", {"text": "ping"})]), Reply("It came back.", hold=gate)
    model.script = lambda request: answer if request["messages"][-1]["role"] == "tool" else call
    async with asyncio.timeout(60), Client(stack.url, stack.key) as client:
        await client.wait_ready()
        conversation = await client.conversations.create()
        if victim == "tools":
            os.kill(pid, signal.SIGSTOP)  # The call is then delivered and never answered, as a long one would be.
        frames = client.conversations.ask(conversation.id, "Echo something.")
        moment = "tool_call" if victim == "tools" else "text_delta"
        while (await anext(frames)).type != moment:
            continue
        os.kill(pid, signal.SIGKILL)
        killed = time.perf_counter()
        gate.open()
        replica = asyncio.create_task(replica_up(stack, victim, pid))
        *_, done = [frame async for frame in frames]
        finished, up = time.perf_counter(), await replica
    assert done.data["end_reason"] == "completed", done
    return up - killed, finished - up


async def replica_up(stack: Stack, service: str, dead_pid: int) -> float:
    while True:
        with suppress(psutil.NoSuchProcess):
            if (pid := stack.pid(service)) != dead_pid:
                sockets = psutil.Process(pid).net_connections("tcp")
                if any(socket.status == psutil.CONN_LISTEN for socket in sockets):
                    return time.perf_counter()
        await asyncio.sleep(0.02)
