import asyncio
import json
import random
from datetime import UTC, datetime

import pytest

from treadle_contracts.threads import Input, Recorded, Thread
from treadle_contracts.values import Opaque
from treadle_runtime.blobs import CHUNK_BYTES, MissingBlob
from treadle_runtime.log import AnyCommit
from treadle_runtime.outages import Outage
from treadle_runtime.payloads import MAX_INLINE_BYTES
from treadle_runtime.streams import Stream

CONTENT = random.Random(1).randbytes(6 * 2**20)


async def stored_bytes(service, tenant="acme"):
    return (await service.connection.jetstream().stream_info(f"OBJ_{service.settings.prefix}_{tenant}")).state.bytes


async def test_rival_writers_leave_one_copy_that_any_client_can_read(service):
    [blob] = set(await asyncio.gather(*(service.blobs.put("acme", CONTENT) for _ in range(3))))
    store = await service.connection.jetstream().object_store(f"{service.settings.prefix}_acme")
    assert await service.blobs.get("acme", blob) == (await store.get(blob.sha256)).data == CONTENT
    assert await stored_bytes(service) < 1.01 * len(CONTENT)


async def test_another_tenant_cannot_read_a_blob_by_its_hash(service):
    blob = await service.blobs.put("acme", b"private")
    with pytest.raises(MissingBlob):
        await service.blobs.get("rival", blob)


async def test_a_broken_upload_leaves_nothing(service):
    async def broken():
        yield CONTENT
        raise ConnectionError

    with pytest.raises(ConnectionError):
        await service.blobs.put_stream("acme", broken())
    assert await stored_bytes(service) == 0


@pytest.mark.parametrize("fate", ["lost", "overtaken"])
async def test_a_chunk_that_goes_astray_among_others_in_flight_leaves_nothing(service, monkeypatch, fate):
    publish, second_stored = Stream.publish, asyncio.Event()

    async def astray(stream, subject, data, headers=None):
        if data == CONTENT[:CHUNK_BYTES]:
            await second_stored.wait()
            if fate == "lost":
                raise Outage
        position = await publish(stream, subject, data, headers)
        second_stored.set()
        return position

    monkeypatch.setattr(Stream, "publish", astray)
    with pytest.raises(Outage):
        await service.blobs.put("acme", CONTENT)
    assert await stored_bytes(service) == 0


@pytest.mark.parametrize(
    "value",
    [
        "é" * 100_000,
        [{"n": n} for n in range(20_000)],
        {"a": ["x" * 40_000] * 32, "b": {"c": "y" * 31_000, "d": "z" * 31_000}},
        {"k" * 50_000: "x" * 50_000},
        {"spilled": [["input"]], "sha256": "0", "size": 1, "text": "x" * 40_000},
    ],
    ids=["text", "rows", "nested", "long key", "lookalike"],
)
async def test_large_values_move_to_blobs_and_come_back(service, value):
    at, body = datetime.now(UTC), Opaque(type="note", value=value)
    received = Input[Opaque](id="1", thread=Thread.derive("acme", "note"), at=at, body=body)
    commit = AnyCommit(input=received, events=(Recorded(sequence=1, at=at, data=body),), awaits=(1,))

    packed = await service.payloads.pack("acme", commit)

    assert len(packed) < MAX_INLINE_BYTES
    assert json.loads(packed)["events"][0]["data"]["type"] == "note"
    assert await service.payloads.unpack(packed, AnyCommit) == commit
    assert await stored_bytes(service) < 1.05 * len(body.model_dump_json().encode()) + 2000, "stored once, not twice"
