"""Finds every blob that a tenant's messages name, directly or through other blobs. It holds a page at a time."""

import re
from collections.abc import AsyncIterator
from contextlib import suppress

from cachetools import LRUCache

from treadle_contracts.values import Blob
from treadle_runtime.blobs import MissingBlob
from treadle_runtime.service import Service

# Bytes are searched and not parsed, so this needs no kind's types, and sees into a dead letter's quoted payload.
_REFERENCE = re.compile(rb'"sha256\\?": ?\\?"([0-9a-f]{64})')
_OVERLAP = 100
_REMEMBERED = 100_000


async def reachable(service: Service, tenant: str) -> AsyncIterator[str]:
    """Hashes, some of them more than once. Text that only looks like a reference keeps its blob, which is safe."""
    seen = LRUCache[str, None](_REMEMBERED)
    readers = [_named_in_messages(service, tenant)]
    while readers:
        if (sha256 := await anext(readers[-1], None)) is None:
            readers.pop()
        elif sha256 not in seen:
            seen[sha256] = None
            yield sha256
            readers.append(_named_in_blob(service, tenant, sha256))


async def _named_in_messages(service: Service, tenant: str) -> AsyncIterator[str]:
    """The log comes last, since a message leaves a queue only once it has reached the log or the dead letters."""
    streams, subjects = service.streams, service.subjects
    for stream, subject in (
        (streams.commands, subjects.queued("command", tenant)),
        (streams.effects, subjects.queued("effect", tenant)),
        (streams.dead, subjects.queued("dead", tenant)),
        (streams.log, subjects.logs("*", tenant)),
    ):
        async for page in stream.pages(subject):
            for sha256 in _named(b"".join(stored.data for stored in page)):
                yield sha256


async def _named_in_blob(service: Service, tenant: str, sha256: str) -> AsyncIterator[str]:
    """Spilled values and manifests are JSON objects or arrays. Nothing else is read past its first chunk."""
    if (await service.blobs.peek(tenant, sha256)).lstrip().startswith((b"{", b"[")):
        tail = b""
        with suppress(MissingBlob):
            async for chunk in service.blobs.chunks(tenant, Blob(sha256=sha256, size=0)):
                for named in _named(tail + chunk):
                    yield named
                tail = chunk[-_OVERLAP:]


def _named(data: bytes) -> set[str]:
    return {found.decode() for found in _REFERENCE.findall(data)}
