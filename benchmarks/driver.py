"""Times one system on one workload, in a process of its own and on the same event loop as Treadle's services."""

import asyncio
import importlib
import statistics
import time
from dataclasses import dataclass

import uvloop

from benchmarks.workloads import Endpoints, Once

AT_ONCE = 32
_RUNS_ALONE = 50
_SPARE_SECONDS = 120


@dataclass(frozen=True)
class Figures:
    p50_ms: float
    """Of one at a time."""
    per_second: float
    """With `AT_ONCE` always in flight."""


def drive(workload: str, system: str, endpoints: Endpoints, seconds: float) -> Figures:
    async def measure() -> Figures:
        set_up = getattr(importlib.import_module(f"benchmarks.workloads.{workload}"), system)
        async with asyncio.timeout(seconds + _SPARE_SECONDS), set_up(endpoints) as once:
            await asyncio.gather(*(once() for _ in range(AT_ONCE)))  # Fills the pools and caches.
            alone = [await _timed(once) for _ in range(_RUNS_ALONE)]
            return Figures(statistics.median(alone) * 1000, await _rate(once, seconds))

    return uvloop.run(measure())


async def _timed(once: Once) -> float:
    began = time.perf_counter()
    await once()
    return time.perf_counter() - began


async def _rate(once: Once, seconds: float) -> float:
    began = time.perf_counter()

    async def keep_going() -> int:
        finished = 0
        while time.perf_counter() < began + seconds:
            await once()
            finished += 1
        return finished

    finished = await asyncio.gather(*(keep_going() for _ in range(AT_ONCE)))
    return sum(finished) / (time.perf_counter() - began)
