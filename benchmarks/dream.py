"""What a first dream costs at two sizes of catalog, through `treadle up`.

The catalog and the activity are copied straight into the fabric's tables, since uploading 10,000 files would take far
longer than the dream. From there on all is real: the steps, the commands, the log and the projections. One user owns
every dataset, which is the hardest case, as it makes one graph of them all.
"""

import asyncio
import json
import random
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import asyncpg
import psutil

from benchmarks.servers import scratch_folder, treadle_stack
from benchmarks.tables import print_table
from treadle import Client
from treadle.demo.stack import Stack
from treadle.terminal.errors import CommandError
from treadle.testing import Reply, ScriptedModel

SIZES = (1_000, 10_000)
TARGET_SECONDS = 60
TARGET_RATIO = 15
GROUP = 10
USER = "ada"

_ENTRY = "tenant id position changed_position entry_type name status owner durable created_at columns intelligence"
_CALL = "tenant conversation_id call_id user sequence position at tool arguments outcome detail message dataset_ids"


def report_dream(sizes: tuple[int, int] = SIZES) -> None:
    with ScriptedModel() as model, scratch_folder() as folder, treadle_stack(folder, model.url) as stack:
        model.script = lambda _: Reply("Planted tables")
        asyncio.run(_measure(stack, 3 * GROUP))  # Pays for the imports, which would flatter the ratio.
        small, large = (asyncio.run(_measure(stack, size)) for size in sizes)
    print_table(list(small), [[f"{figure:,}" for figure in figures.values()] for figures in (small, large)])
    print_table(
        ["Figure", "Measured", "Target"],
        [
            [f"Dream at {sizes[1]:,}, s", str(large["Dream, s"]), str(TARGET_SECONDS)],
            *(
                [f"{name}, times that at {sizes[0]:,}", f"{large[name] / small[name]:.1f}", str(TARGET_RATIO)]
                for name in ("Dream, s", "CPU, s")
            ),
        ],
    )


async def _measure(stack: Stack, size: int) -> dict[str, float]:
    print(f"dream, {size:,} datasets", file=sys.stderr)
    tenant = f"size-{size}"
    async with Client(stack.url, stack.key) as admin:
        await admin.tenants.create(tenant)
        key = (await admin.keys.create(tenant, "admin", user=USER)).key
    await _seed(stack, tenant, size)
    async with Client(stack.url, key) as client:
        cpu, began = _cpu_seconds(stack), time.perf_counter()
        changes = await _dream(client)
        kits = [{member.dataset_id for member in kit.members} async for kit in client.kits.list()]
        seconds, cpu, began = time.perf_counter() - began, _cpu_seconds(stack) - cpu, time.perf_counter()
        await _dream(client)
    planted = {frozenset(map(_id, range(first, first + GROUP))) for first in range(0, size, GROUP)}
    return {
        "Datasets": size,
        "Edges": changes["edges_added"],
        "Groups planted": len(planted),
        "Found exactly": sum(kit in planted for kit in kits),
        "Dream, s": round(seconds, 1),
        "CPU, s": round(cpu, 1),
        "Next dream with nothing new, s": round(time.perf_counter() - began, 1),
    }


async def _dream(client: Client) -> dict[str, int]:
    dream = await client.dreams.wait((await client.dreams.start()).id)
    if dream.status != "completed":
        raise CommandError(f"The dream failed: {dream.model_dump_json()}")
    return {name: count for step in dream.steps for name, count in step.changes.items()}


def _cpu_seconds(stack: Stack) -> float:
    """Of every process of the stack, the servers too."""
    up, total = psutil.Process(stack.pid("fabric")).parent(), 0.0
    assert up
    for process in up.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


async def _seed(stack: Stack, tenant: str, size: int) -> None:
    connection = await asyncpg.connect(psutil.Process(stack.pid("fabric")).environ()["TREADLE_POSTGRES_URL"])
    try:
        for table, columns, rows in (("catalog_entries", _ENTRY, _entries(size)), ("calls", _CALL, _calls(size))):
            records = [(tenant, *row) for row in rows]
            await connection.copy_records_to_table(
                table, schema_name="treadle_fabric", columns=columns.split(), records=records
            )
        await connection.execute("ANALYZE treadle_fabric.catalog_entries, treadle_fabric.calls")
    finally:
        await connection.close()


def _id(number: int) -> str:
    return f"dataset_{number:024x}"


def _entries(size: int) -> Iterator[tuple[object, ...]]:
    """Ten columns each: three that all have, its group's key, one that a few strangers have, and five of its own."""
    chance, now = random.Random(size), datetime.now(UTC)
    for number in range(size):
        key = f"group_{number // GROUP}_id"
        names = ["name", "created_at", "amount", key, f"stray_{chance.randrange(size // 3)}"]
        columns = [{"name": name, "type": "VARCHAR"} for name in (*names, *(f"own_{number}_{n}" for n in range(5)))]
        signature = sorted(random.Random(key).sample(range(2**53), 64))
        insight = {"name": key, "role": "identifier", "distinct": 1000, "signature": signature}
        described = json.dumps(columns), json.dumps({"columns": [insight], "summary": ""})
        yield _id(number), number + 1, number + 1, "upload", f"table_{number}", "ready", USER, True, now, *described


def _calls(size: int) -> Iterator[tuple[object, ...]]:
    """Over a month, six conversations on six tables of each group, and nearly as many on two tables of any."""
    chance, now = random.Random(size), datetime.now(UTC)
    groups = (range(first, first + GROUP) for first in range(0, size, GROUP))
    orders = [chance.sample(group, GROUP) for group in groups for _ in range(3)]
    planted = [tables for order in orders for tables in (order[:6], order[-6:])]
    for number, tables in enumerate(planted + [chance.sample(range(size), 2) for _ in range(size // 2)]):
        conversation, began = f"conversation_{number:024x}", now - timedelta(days=30 * chance.random())
        calls = [(f"FROM table_{table}", "ok", None, None, [_id(table)]) for table in tables]
        if number % 50 == 0:
            calls.insert(0, (f"FROM tabel_{tables[0]}", "hint", "schema", "There is no such table.", []))
        for sequence, (sql, *outcome) in enumerate(calls, 1):
            call = "query", json.dumps({"sql": sql}), *outcome
            yield conversation, f"call_{sequence}", USER, sequence, 1, began + timedelta(seconds=sequence), *call
