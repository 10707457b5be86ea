"""Indexes in this process, on real Postgres. No loop runs, so a test says when vectors are filled in."""

import uuid
from contextlib import AsyncExitStack
from pathlib import Path
from zlib import crc32

import numpy as np
import pytest
from faststream.nats import NatsBroker
from nats.aio.client import Client

import treadle_fabric
from treadle.testing import Refusal, ScriptedModel
from treadle_contracts.identity import Principal
from treadle_fabric.index import Index, Item, Passage, put
from treadle_runtime.database import Database
from treadle_runtime.service import Service
from treadle_runtime.settings import Settings

ANN = Principal(tenant="acme", user="ann")


def item(id, *texts, tenant="acme", corpus="notes", audience="ann", **data):
    passages = [Passage(text, {"page": page}) for page, text in enumerate(texts, 1)]
    return Item(tenant=tenant, corpus=corpus, id=id, audience=audience, passages=passages, data=data)


class Embeddings:
    """A model's name ends in its dimensions. A vector is mostly its text's first word, and a little of the rest."""

    def __init__(self):
        self.asked = []
        self.refusal = lambda name, text: None

    def __call__(self, name, text):
        self.asked.append(text)
        return self.refusal(name, text) or self.vector(text, int(name.rpartition("-")[2])).tolist()

    @staticmethod
    def vector(text, dimensions):
        first, whole = (
            np.random.default_rng(crc32(part.encode())).normal(size=dimensions) for part in (text.split()[0], text)
        )
        return (mixed := first + 0.3 * whole) / np.linalg.norm(mixed)

    def down(self, model, message="Down"):
        self.refusal = lambda name, _: Refusal(500, message) if name == model else None


class Replica:
    def __init__(self, index, database):
        self.index = index
        self.database = database

    async def write(self, change, *arguments):
        async with self.database.transaction() as connection:
            await change(connection, *arguments)

    async def put(self, *items):
        await self.write(put, items)

    async def find(self, query, principal=ANN, corpora=("notes",), limit=10, **options):
        return [hit.id for hit in await self.index.search(principal, corpora, query, limit, **options)]


@pytest.fixture(scope="package")
def embedding_server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def embeddings(embedding_server):
    embedding_server.embed = Embeddings()
    return embedding_server.embed


@pytest.fixture
async def start(servers, embedding_server, embeddings):
    """Starts a replica of this test's fabric."""

    async def start(model="openai/words-16", **chosen):
        own = {"postgres_url": servers.postgres_url, "prefix": prefix, "embedding_url": embedding_server.url}
        service = Service("fabric", Settings(**own | chosen, embedding_model=model), NatsBroker(), Client())
        await stack.enter_async_context(service.stack)
        database = await Database.open(service, Path(treadle_fabric.__file__).with_name("migrations"))
        await (index := Index(service, database)).keep()
        return Replica(index, database)

    start.prefix = prefix = f"t{uuid.uuid4().hex[:10]}"
    async with AsyncExitStack() as stack:
        yield start


@pytest.fixture
async def fabric(start):
    return await start()
