"""Gives pending passages their vectors."""

import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from sqlalchemy import Row, text
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_fabric.index import spaces
from treadle_fabric.index.embedders import CannotEmbed, TextRefused, Vectors
from treadle_fabric.index.searching import Scope
from treadle_fabric.index.spaces import Space
from treadle_runtime.database import Database

BATCH = 32
FRESH = 64
FIRST_REST_SECONDS, LAST_REST_SECONDS = 1, 60

_WAITING = text("""
    SELECT serial, passage, tenant, corpus FROM index_vectors
    WHERE model = :model AND pending AND (tenant, corpus) > (:tenant, :corpus)
    ORDER BY tenant, corpus, serial LIMIT 512
""")
# A claim is an advisory lock in a transaction that touches no table: it ends with its replica, and nobody waits for it.
_CLAIM = text("""
    SELECT serial FROM unnest(CAST(:serials AS bigint[])) AS serial
    WHERE pg_try_advisory_xact_lock(hashtext(current_schema), hashint8(serial)) LIMIT :limit
""")
_STORE = text("""
    UPDATE index_vectors SET pending = false, vector = CAST(made.vector AS halfvec)
    FROM unnest(CAST(:passages AS uuid[]), CAST(:vectors AS text[])) AS made (passage, vector)
    WHERE model = :model AND index_vectors.passage = made.passage AND pending
""")


class Filler:
    def __init__(self, database: Database, embed: Callable[[Space, Sequence[str]], Awaitable[Vectors]]) -> None:
        self._database = database
        self._embed = embed
        self._served: dict[int, tuple[str, str]] = {}
        self._resting: dict[int, tuple[float, float]] = {}

    async def step(self, space: Space) -> bool:
        """Embed one batch, and say whether there may be more. A model that failed rests, twice as long each time."""
        until, seconds = self._resting.get(space.id, (0, FIRST_REST_SECONDS))
        if time.monotonic() < until:
            return False
        try:
            return await self._next_batch(space)
        except CannotEmbed as failure:
            self._resting[space.id] = (time.monotonic() + seconds, min(2 * seconds, LAST_REST_SECONDS))
            async with self._database.transaction() as connection:
                await spaces.note(connection, space, failure.problem.detail)
            return False

    async def freshen(self, space: Space, scope: Scope) -> None:
        """Embed the newest that are pending in `scope`, claimed or not, so as to wait for no other replica."""
        newest = f"{scope.sql} ORDER BY serial DESC LIMIT {FRESH}"
        await self._fill(space, await self._pending(space, newest, scope.values))

    async def _next_batch(self, space: Space) -> bool:
        """Corpora take turns, so that a long document holds up nobody else."""
        tenant, corpus = self._served.pop(space.id, ("", ""))
        async with self._database.transaction() as connection:
            after = {"model": space.id, "tenant": tenant, "corpus": corpus}
            if not (waiting := {row.serial: row for row in await connection.execute(_WAITING, after)}):
                if space.error and not tenant:
                    await spaces.note(connection, space, None)
                return bool(tenant)
        async with self._database.transaction() as claim:
            serials = await claim.scalars(_CLAIM, {"serials": list(waiting), "limit": BATCH})
            if not (claimed := [waiting[serial] for serial in serials]):
                return bool(tenant)
            self._served[space.id] = (claimed[-1].tenant, claimed[-1].corpus)
            # Of these, another replica may have finished some before they were claimed.
            mine = {"passages": [row.passage for row in claimed]}
            await self._fill(space, await self._pending(space, "passage = ANY(:passages)", mine))
        self._resting.pop(space.id, None)
        return True

    async def _pending(self, space: Space, which: str, values: dict[str, Any]) -> Sequence[Row[Any]]:
        keys = f"SELECT passage FROM index_vectors WHERE model = {space.id} AND pending AND {which}"
        async with self._database.transaction() as connection:
            texts = text(f"SELECT key, text FROM index_passages WHERE key = ANY(ARRAY({keys}))")
            return (await connection.execute(texts, values)).all()

    async def _fill(self, space: Space, passages: Sequence[Row[Any]]) -> None:
        if not passages:
            return
        try:
            vectors = await self._embed(space, [passage.text for passage in passages])
        except TextRefused:
            vectors = None
        if vectors is None and len(passages) > 1:
            await self._fill(space, passages[: len(passages) // 2])
            await self._fill(space, passages[len(passages) // 2 :])
            return
        # A passage is to blame only if the model takes other text. It is then left to be found by its words.
        sample = await self._embed(space, ["text"]) if vectors is None else vectors
        if not space.dimensions:
            async with self._database.transaction() as connection:
                await spaces.measure(connection, space, sample.shape[1])
        async with self._database.transaction() as connection:
            await store(connection, space, [passage.key for passage in passages], vectors)
            if space.error:
                await spaces.note(connection, space, None)


async def store(connection: AsyncConnection, space: Space, passages: Sequence[object], vectors: Vectors | None) -> None:
    literals = [] if vectors is None else [spaces.literal(vector) for vector in vectors]
    await connection.execute(_STORE, {"model": space.id, "passages": passages, "vectors": literals})
