"""Content-addressed bytes, in one JetStream object store per tenant.

Objects are written here rather than by nats-py, whose `put` needs the name before the bytes, and deletes the chunks of
an object that it replaces from under its readers. Any NATS client can read them.
"""

import asyncio
import base64
import hashlib
import json
import uuid
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress
from pathlib import Path

from nats.aio.client import Client
from nats.js.api import DiscardPolicy, StreamConfig

from treadle_contracts.values import Blob
from treadle_runtime.outages import OUTAGES
from treadle_runtime.streams import Conflict, Stream

CHUNK_BYTES = 512 * 2**10


class MissingBlob(Exception):
    def __init__(self, tenant: str, blob: Blob) -> None:
        super().__init__(f"Blob {blob.sha256} of tenant {tenant} is missing or damaged")


class Blobs:
    def __init__(self, connection: Client, prefix: str, replicas: int) -> None:
        self._connection = connection
        self._prefix = prefix
        self._replicas = replicas

    async def put(self, tenant: str, data: bytes) -> Blob:
        blob = Blob(sha256=hashlib.sha256(data).hexdigest(), size=len(data))
        bucket = await self._bucket(tenant)
        if await bucket.last(self._description(tenant, blob)):
            return blob

        async def whole() -> AsyncIterator[bytes]:
            yield data

        return await self.put_stream(tenant, whole())

    async def put_file(self, tenant: str, path: Path) -> Blob:
        async def pieces() -> AsyncIterator[bytes]:
            with await asyncio.to_thread(path.open, "rb") as file:
                while piece := await asyncio.to_thread(file.read, CHUNK_BYTES):
                    yield piece

        return await self.put_stream(tenant, pieces())

    async def put_stream(self, tenant: str, pieces: AsyncIterable[bytes]) -> Blob:
        bucket, upload = await self._bucket(tenant), uuid.uuid4().hex
        subject = self._subject(tenant, "C", upload)
        sha256, size, count = hashlib.sha256(), 0, 0
        try:
            async for chunk in _in_chunks(pieces):
                await bucket.publish(subject, chunk)
                sha256.update(chunk)
                size, count = size + len(chunk), count + 1
        except BaseException:
            with suppress(*OUTAGES):
                await bucket.purge(subject)
            raise
        blob = Blob(sha256=sha256.hexdigest(), size=size)
        description = {
            "name": blob.sha256,
            "bucket": self._bucket_name(tenant),
            "nuid": upload,
            "size": size,
            "chunks": count,
            "digest": f"SHA-256={base64.urlsafe_b64encode(sha256.digest()).decode()}",
        }
        try:
            await bucket.append(self._description(tenant, blob), json.dumps(description).encode(), after=0)
        except Conflict:
            await bucket.purge(subject)  # The same bytes are there already, and the first copy stays.
        return blob

    async def get(self, tenant: str, blob: Blob) -> bytes:
        return b"".join([chunk async for chunk in self.chunks(tenant, blob)])

    async def save(self, tenant: str, blob: Blob, path: Path) -> None:
        with await asyncio.to_thread(path.open, "wb") as file:
            async for chunk in self.chunks(tenant, blob):
                await asyncio.to_thread(file.write, chunk)

    async def chunks(self, tenant: str, blob: Blob) -> AsyncIterator[bytes]:
        bucket, sha256 = await self._bucket(tenant), hashlib.sha256()
        if description := await bucket.last(self._description(tenant, blob)):
            async for page in bucket.pages(self._subject(tenant, "C", json.loads(description.data)["nuid"])):
                for chunk in page:
                    sha256.update(chunk.data)
                    yield chunk.data
        if sha256.hexdigest() != blob.sha256:
            raise MissingBlob(tenant, blob)

    async def _bucket(self, tenant: str) -> Stream:
        config = StreamConfig(
            name=f"OBJ_{self._bucket_name(tenant)}",
            subjects=[self._subject(tenant, "C", ">"), self._subject(tenant, "M", ">")],
            num_replicas=self._replicas,
            discard=DiscardPolicy.NEW,
            allow_rollup_hdrs=True,
            allow_direct=True,
        )
        bucket = Stream(self._connection, config)
        await bucket.ensure()
        return bucket

    def _bucket_name(self, tenant: str) -> str:
        return f"{self._prefix}_{tenant}"

    def _subject(self, tenant: str, part: str, name: str) -> str:
        return f"$O.{self._bucket_name(tenant)}.{part}.{name}"

    def _description(self, tenant: str, blob: Blob) -> str:
        return self._subject(tenant, "M", base64.urlsafe_b64encode(blob.sha256.encode()).decode())


async def _in_chunks(pieces: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """Each stored message costs a sync, so small pieces are gathered."""
    held = bytearray()
    async for piece in pieces:
        held += piece
        while len(held) >= CHUNK_BYTES:
            yield bytes(held[:CHUNK_BYTES])
            del held[:CHUNK_BYTES]
    if held:
        yield bytes(held)
