"""A space is one model's vectors. The oldest serves; a newer one is filled beside it, and takes over once whole."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from pydantic_core import to_json
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.embeddings import EmbeddingModel
from treadle_fabric.index.embedders import CannotEmbed, Model, Vectors

MAX_GRAPH_DIMENSIONS = 4000
"""The most that pgvector's HNSW takes, at half precision. Longer vectors are always scanned."""

_AWAIT_ALL = text("""
    INSERT INTO index_vectors (passage, model, item, tenant, corpus, audience)
    SELECT key, :model, item, tenant, corpus, audience FROM index_passages
""")


@dataclass(frozen=True, kw_only=True)
class Space:
    id: int
    model: Model
    dimensions: int | None
    """Not known until the model has first answered."""
    error: str | None

    @property
    def has_graph(self) -> bool:
        return bool(self.dimensions and self.dimensions <= MAX_GRAPH_DIMENSIONS)

    @property
    def graph(self) -> str:
        return f"index_graph_{self.id}"

    @property
    def column(self) -> str:
        """The expression that the graph is made of, which a query must repeat to use it."""
        return f"CAST(vector AS halfvec({self.dimensions}))"

    def check(self, vectors: Vectors) -> None:
        if self.dimensions not in (None, vectors.shape[1]):
            raise CannotEmbed(
                f"The embedding model {self.model.name} now gives {vectors.shape[1]} dimensions, and gave "
                f"{self.dimensions} before. Set embedding_model to another name, so that everything is embedded anew."
            )


def literal(vector: Vectors) -> str:
    return to_json(vector.astype(float).round(6).tolist()).decode()


async def read(connection: AsyncConnection) -> list[Space]:
    """The one that serves is first."""
    rows = await connection.execute(
        text("SELECT id, name, url, secret, dimensions, error FROM index_models ORDER BY 1")
    )
    return [
        Space(id=id, model=Model(name=name, url=url, secret=secret), dimensions=dimensions, error=error)
        for id, name, url, secret, dimensions, error in rows
    ]


async def serves(connection: AsyncConnection, space: Space) -> bool:
    return bool(await connection.scalar(text("SELECT min(id) = :id FROM index_models"), {"id": space.id}))


async def progress(connection: AsyncConnection) -> list[EmbeddingModel]:
    counted = text("""
        SELECT name, id = min(id) OVER () AS serving, dimensions, error, count(vector) AS embedded,
            count(*) FILTER (WHERE pending) AS pending,
            count(*) FILTER (WHERE NOT pending AND vector IS NULL) AS refused
        FROM index_models LEFT JOIN index_vectors ON model = id GROUP BY id ORDER BY id
    """)
    return [EmbeddingModel.model_validate(row, from_attributes=True) for row in await connection.execute(counted)]


async def adopt(connection: AsyncConnection, model: Model) -> None:
    """Make `model` the one to move to, giving up a move to any other."""
    if (spaces := await read(connection)) and spaces[-1].model == model:
        return
    spaces = await _locked(connection)
    await _drop(connection, [space for space in spaces[1:] if space.model.name != model.name])
    if any(space.model.name == model.name for space in spaces):
        move = text("UPDATE index_models SET url = :url, secret = :secret, error = NULL WHERE name = :name")
        await connection.execute(move, asdict(model))
    else:
        add = text("INSERT INTO index_models (name, url, secret) VALUES (:name, :url, :secret) RETURNING id")
        await connection.execute(_AWAIT_ALL, {"model": await connection.scalar(add, asdict(model))})


async def measure(connection: AsyncConnection, space: Space, dimensions: int) -> None:
    await _locked(connection)
    learn = text("UPDATE index_models SET dimensions = :dimensions WHERE id = :id AND dimensions IS NULL")
    if (await connection.execute(learn, {"id": space.id, "dimensions": dimensions})).rowcount:
        await build_graph(connection, next(each for each in await read(connection) if each.id == space.id))


async def build_graph(connection: AsyncConnection, space: Space) -> None:
    if space.has_graph:
        # Vectors have length 1, so the inner product orders them as the cosine does, for less.
        graph = f"hnsw (({space.column}) halfvec_ip_ops) WHERE model = {space.id}"
        await connection.execute(text(f"CREATE INDEX {space.graph} ON index_vectors USING {graph}"))


async def take_over(connection: AsyncConnection, space: Space) -> None:
    """Drop the spaces older than this one, if it is whole."""
    pending = text("SELECT EXISTS (SELECT FROM index_vectors WHERE model = :id AND pending)").bindparams(id=space.id)
    if not await connection.scalar(pending):
        spaces = await _locked(connection)
        if spaces[-1].id == space.id and not await connection.scalar(pending):
            await _drop(connection, spaces[:-1])


async def note(connection: AsyncConnection, space: Space, error: str | None) -> None:
    change = text("UPDATE index_models SET error = :error WHERE id = :id")
    await connection.execute(change, {"id": space.id, "error": error})


async def _locked(connection: AsyncConnection) -> list[Space]:
    """Writers wait and readers do not, so no passage is put by someone who has seen an older list of spaces."""
    await connection.execute(text("LOCK TABLE index_passages IN SHARE ROW EXCLUSIVE MODE"))
    return await read(connection)


async def _drop(connection: AsyncConnection, spaces: Sequence[Space]) -> None:
    for space in spaces:
        await connection.execute(text("DELETE FROM index_models WHERE id = :id"), {"id": space.id})
        await connection.execute(text("DELETE FROM index_vectors WHERE model = :id"), {"id": space.id})
    for space in spaces:  # Last, since it stops readers until the commit.
        await connection.execute(text(f"DROP INDEX IF EXISTS {space.graph}"))
