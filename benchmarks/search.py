"""Recall and latency of the fabric's search, on real Postgres.

The vectors are generated, in clusters, since embedding 100,000 texts would take an hour. So are the words, by Zipf's
law. The graph is built in one go once they are stored, where the fabric adds to it passage by passage.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import numpy as np
from faststream.nats import NatsBroker
from nats.aio.client import Client
from sqlalchemy import text

import treadle_fabric
from benchmarks.servers import postgres, scratch_folder
from benchmarks.tables import print_table
from treadle.testing import ScriptedModel
from treadle_contracts.identity import Principal
from treadle_fabric.index import Index, Item, Passage, filling, put, spaces
from treadle_fabric.index.embedders import Vectors
from treadle_runtime.database import Database
from treadle_runtime.service import Service
from treadle_runtime.settings import Settings

CHUNKS = 100_000
DIMENSIONS = 384
CLUSTER = 200
QUERIES = 200
TOP = 10
DOCUMENT = 2000


class Generator:
    """Members of a cluster have a cosine of about 0.5, and of different clusters about 0."""

    def __init__(self, chunks: int) -> None:
        self._random = np.random.default_rng(0)
        self._centres = self._random.standard_normal((max(1, chunks // CLUSTER), DIMENSIONS), np.float32)

    def vectors(self, count: int) -> Vectors:
        made = self._random.choice(self._centres, count) + self._random.standard_normal((count, DIMENSIONS), np.float32)
        return np.asarray(made / np.linalg.norm(made, axis=1, keepdims=True))

    def texts(self, count: int, words: int) -> list[str]:
        ranks = (50_000 ** self._random.random((count, words))).astype(int)
        return [" ".join(f"w{rank}" for rank in row) for row in ranks.tolist()]


def report_search(chunks: int = CHUNKS) -> None:
    with scratch_folder() as folder, postgres(folder) as url, ScriptedModel() as model:
        rows = asyncio.run(_searches(url, model, chunks))
        rows.append(asyncio.run(_embedding(url)))
    how = f"{QUERIES} queries a row, one at a time, of generated vectors of {DIMENSIONS} dimensions in one graph."
    print_table(["Search", "Tenant's chunks", "Recall@10", "p50 ms", "p95 ms"], rows, how)


async def _searches(url: str, model: ScriptedModel, chunks: int) -> list[list[str]]:
    generator, rows = Generator(chunks), []
    sizes = {"large": chunks, "middling": chunks * 6 // 100, "small": 20}
    stored = {tenant: generator.vectors(size) for tenant, size in sizes.items()}
    settings = Settings(postgres_url=url, embedding_model="openai/generated", embedding_url=model.url)
    async with _index(settings) as (index, database):
        await _load(database, generator, stored)
        for tenant, hybrid in [("large", False), ("large", True), ("middling", False), ("small", False)]:
            queries = dict(zip(generator.texts(QUERIES, 8), generator.vectors(QUERIES), strict=True))
            model.embed = lambda _, query, queries=queries: queries[query].tolist()  # type: ignore[misc]
            principal, seconds, right = Principal(tenant=tenant, user="reader"), [], 0
            nearest = np.argsort(-np.stack(list(queries.values())) @ stored[tenant].T)[:, :TOP]
            for query, exact in zip(queries, nearest.tolist(), strict=True):
                await index.search(principal, ["primer"], query, 1, fresh=False)  # Its embedding is now cached.
                started = time.perf_counter()
                hits = await index.search(principal, ["chunks"], query, TOP, hybrid=hybrid, fresh=False)
                seconds.append(time.perf_counter() - started)
                right += len({hit.locator["row"] for hit in hits} & set(exact))
            recall = "" if hybrid else f"{right / TOP / len(queries):.3f}"
            rows.append(["Hybrid" if hybrid else "By vector", f"{sizes[tenant]:,}", recall, *_percentiles(seconds)])
    return rows


async def _load(database: Database, generator: Generator, stored: dict[str, Vectors]) -> None:
    async def add(tenant: str, corpus: str, start: int, vectors: Vectors) -> None:
        texts = generator.texts(len(vectors), 40)
        passages = [Passage(words, {"row": row}) for row, words in enumerate(texts, start)]
        keys = text(
            "SELECT p.key FROM index_passages p JOIN index_items i ON item = i.key WHERE id = :id ORDER BY ordinal"
        )
        id = f"{tenant} {corpus} {start}"
        async with database.transaction() as connection:
            await put(connection, [Item(tenant=tenant, corpus=corpus, id=id, audience=None, passages=passages)])
            await filling.store(connection, space, list(await connection.scalars(keys, {"id": id})), vectors)

    async def work() -> None:
        for document in documents:
            await add(*document)

    async with database.transaction() as connection:
        [space] = await spaces.read(connection)
    documents = iter(
        [(tenant, "primer", 0, vectors[:1]) for tenant, vectors in stored.items()]
        + [
            (tenant, "chunks", at, vectors[at : at + DOCUMENT])
            for tenant, vectors in stored.items()
            for at in range(0, len(vectors), DOCUMENT)
        ]
    )
    await asyncio.gather(work(), work(), work())
    async with database.transaction() as connection:
        await connection.execute(text("SET LOCAL maintenance_work_mem = '512MB'"))
        await spaces.measure(connection, space, DIMENSIONS)
        await connection.execute(text("ANALYZE index_items, index_passages, index_vectors"))


async def _embedding(url: str) -> list[str]:
    seconds = []
    async with _index(Settings(postgres_url=url, prefix="embedding")) as (index, _):
        for number in range(QUERIES + 1):
            started = time.perf_counter()
            await index.embed([f"What does the contract with supplier {number} say about late deliveries?"])
            seconds.append(time.perf_counter() - started)
    return ["The query's embedding, apart", "", "", *_percentiles(seconds[1:])]


@asynccontextmanager
async def _index(settings: Settings) -> AsyncIterator[tuple[Index, Database]]:
    service = Service("fabric", settings, NatsBroker(), Client())  # The index needs no NATS.
    async with service.stack:
        database = await Database.open(service, Path(treadle_fabric.__file__).with_name("migrations"))
        await (index := Index(service, database)).fill()
        yield index, database


def _percentiles(seconds: list[float]) -> list[str]:
    return [f"{1000 * np.percentile(seconds, share):.1f}" for share in (50, 95)]
