"""What a turn costs the platform late in a conversation, against what it costs early in one.

Turns of the long conversation alternate with turns of a young one, so that a slow minute is charged to both.
"""

import asyncio
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import aiohttp
import uvloop

from benchmarks.instant_model import instant_model
from benchmarks.recovery import replica_up
from benchmarks.servers import scratch_folder, treadle_stack
from benchmarks.tables import print_table, spread
from benchmarks.timed_turns import Conversation, Cost, TimedTurns
from treadle import Client
from treadle.demo.stack import Stack

EARLY, LATE = 10, 1000
WINDOW = 19
"""The turns in a median: 1 to 19, and 991 to 1,009."""
RESTARTS = 7
STORED_OVER = 300
"""Enough turns to include a compaction."""
TARGET = 1.5

Pair = tuple[Cost, Cost]
"""An early turn and a late one."""


@dataclass(frozen=True)
class Round:
    cases: dict[str, Sequence[Pair]]
    bytes_per_turn: tuple[float, float]


def report_long_conversation(rounds: int) -> None:
    taken = []
    for number in range(1, rounds + 1):
        print(f"long, round {number} of {rounds}", file=sys.stderr)
        with instant_model() as model_url, scratch_folder() as folder, treadle_stack(folder, model_url) as stack:
            taken.append(uvloop.run(_measure(stack, model_url, folder)))
    rows = [
        _row(f"{case}, {unit}", [_medians(each.cases[case], field) for each in taken], 1)
        for case in taken[0].cases
        for field, unit in (("ms", "ms"), ("cpu_ms", "CPU ms"))
    ]
    rows.append(_row("Bytes added to the log and blobs", [each.bytes_per_turn for each in taken], 0))
    print_table(["Per turn", f"Turn {EARLY}", f"Turn {LATE:,}", f"Ratio (target {TARGET})"], rows)


async def _measure(stack: Stack, model_url: str, folder: Path) -> Round:
    async with aiohttp.ClientSession(raise_for_status=True) as http:
        turns = TimedTurns(http, stack, model_url)
        long, last = await turns.begin(), LATE - WINDOW // 2 - 1
        early = await _bytes_per_turn(turns, long, folder)
        await turns.advance(long, last - STORED_OVER)
        late = await _bytes_per_turn(turns, long, folder)
        warm = await _alternate(turns, long)
        cold = [await _after_restart(turns, long, number) for number in range(RESTARTS)]
        # The history fills up between compactions, so turn 1,000 alone could be a lucky one.
        filling = list(warm)
        while not any(compacted := [cost.compacted for _, cost in filling[WINDOW:]]):
            filling += await _alternate(turns, long)
        fullest = filling[compacted.index(True) :][:WINDOW]
    return Round({"Warm replica": warm, "Just before a compaction": fullest, "Cold replica": cold}, (early, late))


async def _alternate(turns: TimedTurns, long: Conversation) -> list[Pair]:
    young = await turns.begin()
    return [(await turns.time(young), await turns.time(long)) for _ in range(WINDOW)]


async def _after_restart(turns: TimedTurns, long: Conversation, number: int) -> Pair:
    """On a new replica that other conversations have warmed, and that has only Redis and the log for these two."""
    # Turns 7 to 13, so that like the late ones they lie at every distance from their last snapshot.
    young = await turns.begin(EARLY - 1 - RESTARTS // 2 + number)
    stack, other = turns.stack, await turns.begin(EARLY)
    os.kill(pid := stack.pid("turns"), signal.SIGKILL)
    async with asyncio.timeout(60), Client(stack.url, stack.key) as client:
        await replica_up(stack, "turns", pid)
        await client.wait_ready()
    await turns.advance(other, 2 * EARLY)
    if number % 2:
        late = await turns.time(long)
        return await turns.time(young), late
    return await turns.time(young), await turns.time(long)


async def _bytes_per_turn(turns: TimedTurns, long: Conversation, folder: Path) -> float:
    def stored() -> int:
        streams = (*folder.rglob("streams/TREADLE_LOG"), *folder.rglob("streams/OBJ_*"))
        return sum(block.stat().st_size for stream in streams for block in stream.glob("msgs/*.blk"))

    before = stored()
    await turns.advance(long, long.turns + STORED_OVER)
    return (stored() - before) / STORED_OVER


def _medians(pairs: Sequence[Pair], field: str) -> tuple[float, float]:
    early, late = (median(getattr(cost, field) for cost in costs) for costs in zip(*pairs, strict=True))
    return early, late


def _row(name: str, rounds: Sequence[tuple[float, float]], digits: int) -> list[str]:
    ratios = [late / early for early, late in rounds]
    return [name, *(spread(figures, digits) for figures in zip(*rounds, strict=True)), spread(ratios, 2)]
