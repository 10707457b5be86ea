"""Gives pending passages their vectors."""

import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from sqlalchemy import Row, text
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_fabric.index import spaces
from treadle_fabric.index.embedders import CannotEmbed, Refused, Vectors
from treadle_fabric.index.searching import Scope
from treadle_fabric.index.spaces import Space
from treadle_runtime.database import Database

BATCH = 32
FRESH = 64
FIRST_REST_SECONDS, LAST_REST_SECONDS = 1, 60

# A claim is an advisory lock, which ends with its replica and makes no writer of the rows wait for a model.
_CLAIM = text("""
    SELECT passage, tenant, corpus FROM (
        SELECT * FROM index_vectors WHERE model = :model AND pending AND (tenant, corpus) > (:tenant, :corpus)
        ORDER BY tenant, corpus, serial LIMIT 1024
    ) AS waiting
    WHERE pg_try_advisory_xact_lock(hashtext(current_schema), hashtext(CAST(serial AS text))) LIMIT :limit
""")
_TEXTS = "SELECT key, text FROM index_passages WHERE key IN (SELECT passage FROM index_vectors WHERE pending AND {})"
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
                await spaces.note(connection, space, str(failure))
            return False

    async def freshen(self, space: Space, scope: Scope) -> None:
        """Embed the newest that are pending in `scope`, even if claimed, since the loop may be on another model."""
        newest = _TEXTS.format(f"model = {space.id} AND {scope.sql} ORDER BY serial DESC LIMIT {FRESH}")
        async with self._database.transaction() as connection:
            passages = (await connection.execute(text(newest), scope.values)).all()
        await self._fill(space, passages)

    async def _next_batch(self, space: Space) -> bool:
        """Corpora take turns, so that a long document holds up nobody else."""
        tenant, corpus = self._served.pop(space.id, ("", ""))
        async with self._database.transaction() as claim:
            after = {"model": space.id, "tenant": tenant, "corpus": corpus, "limit": BATCH}
            if not (claimed := (await claim.execute(_CLAIM, after)).all()):
                return bool(tenant)
            self._served[space.id] = (claimed[-1].tenant, claimed[-1].corpus)
            # Read again, since another replica may have finished them between the query's start and its locks.
            mine = text(_TEXTS.format(f"model = {space.id} AND passage = ANY(:passages)"))
            await self._fill(space, (await claim.execute(mine, {"passages": [row[0] for row in claimed]})).all())
        self._resting.pop(space.id, None)
        return True

    async def _fill(self, space: Space, passages: Sequence[Row[Any]]) -> None:
        if not passages:
            return
        try:
            vectors = await self._embed(space, [passage.text for passage in passages])
        except Refused:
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
