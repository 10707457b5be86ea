"""The blob collector, pass by pass, on a clock that the test moves."""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from treadle_contracts.effects import Effect, Send
from treadle_contracts.threads import Input, Recorded, Thread
from treadle_contracts.values import Opaque
from treadle_runtime.blobs import CHUNK_BYTES
from treadle_runtime.collection.collector import Collector
from treadle_runtime.database import Database
from treadle_runtime.log import AnyCommit

NOW = datetime.now(UTC)


class Store:
    def __init__(self, service, collector):
        self.service, self.blobs, self._collector = service, service.blobs, collector
        self._now, self._threads = NOW, count()

    async def collect(self, *, hours=2):
        self._now += timedelta(hours=hours)
        await self._collector.collect("acme", self._now)

    async def has(self, *blobs):
        return [bool(await self.blobs.peek("acme", blob.sha256)) for blob in blobs]

    def naming(self, value):
        thread = Thread.derive("acme", "conversation", str(next(self._threads)))
        return Input[Opaque](id="1", thread=thread, at=NOW, body=Opaque(type="note", value=value))

    async def commit(self, value):
        received = self.naming(value)
        event = Recorded(sequence=1, at=NOW, data=received.body)
        await self.service.log.append(AnyCommit(input=received, events=(event,)), after=0)


@pytest.fixture
async def store(service, tmp_path):
    return Store(service, Collector(service, await Database.open(service, tmp_path), batch=3))


async def test_whatever_anything_names_is_kept_and_the_rest_goes(store):
    queues, contents = store.service.queues, [b"logged", b"spilled", b"listed", b"sent", b"queued", b"dead", b"unnamed"]
    logged, spilled, listed, sent, queued, dead, _ = blobs = [await store.blobs.put("acme", each) for each in contents]
    elsewhere = await store.blobs.put("rival", b"unnamed")
    # The reference lies across two chunks.
    manifest = json.dumps({"filler": "x" * (CHUNK_BYTES - 60), "file": listed.model_dump()}).encode()
    await store.commit([logged, await store.blobs.put("acme", manifest)])
    await store.commit([spilled, *range(20_000)])
    await queues.send(store.naming(sent))
    await queues.issue(Effect(thread=(told := store.naming(queued)).thread, sequence=1, work=Send(command=told)))
    letter = json.dumps({"payload": (lost := store.naming(dead)).model_dump_json()}).encode()
    await store.service.streams.dead.publish(store.service.subjects.dead_of(lost.thread)[0], letter)

    await store.collect()
    await store.collect(hours=0.5)
    assert all(await store.has(*blobs)), "not within the grace period"
    await store.collect()

    assert await store.has(*blobs) == [True] * 6 + [False]
    assert await store.blobs.get("rival", elsewhere) == b"unnamed"


async def test_a_blob_that_is_written_again_or_named_in_time_is_spared(store):
    put, streamed, forked = [await store.blobs.put("acme", each) for each in (b"put", b"streamed", b"forked")]
    await store.collect()

    async def pieces():
        yield b"streamed"

    await store.blobs.put("acme", b"put")
    await store.blobs.put_stream("acme", pieces())
    await store.commit(forked)
    await store.collect()
    assert await store.has(put, streamed, forked) == [True, True, True]
    await store.collect()
    assert await store.has(put, streamed, forked) == [False, False, True]


async def test_a_write_that_races_a_deletion_always_leaves_the_blob(store):
    async def put_after(trips, content):
        for _ in range(trips):
            await store.service.connection.flush()
        return await store.blobs.put("acme", content)

    for trips in range(24):
        blob = await store.blobs.put("acme", content := f"round {trips}".encode())
        [stored] = [batch async for batch in store.blobs.stored("acme", batch=100)]
        await asyncio.gather(
            store.blobs.delete("acme", blob.sha256, stored[blob.sha256]), put_after(trips % 8, content)
        )
        assert await store.blobs.get("acme", blob) == content


async def test_the_chunks_of_a_dead_upload_go(store):
    await store.commit(kept := await store.blobs.put("acme", b"kept"))
    jetstream, bucket = store.service.connection.jetstream(), f"{store.service.settings.prefix}_acme"
    await jetstream.publish(f"$O.{bucket}.C.killed", b"half a file")
    await store.collect()
    assert (await jetstream.stream_info(f"OBJ_{bucket}")).state.messages == 3
    await store.collect()
    assert (await jetstream.stream_info(f"OBJ_{bucket}")).state.messages == 2
    assert await store.blobs.get("acme", kept) == b"kept"
