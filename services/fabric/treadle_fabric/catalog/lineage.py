"""Follows an entry's sources up and its products down."""

from sqlalchemy import func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.catalog import EntryLineage, Relative, TraceLineage
from treadle_contracts.identity import Principal
from treadle_contracts.problems import not_found
from treadle_fabric.catalog.entries import ENTRIES, among, visible_ids, visible_to
from treadle_fabric.catalog.reading import Catalog

MAX_RELATIVES = 1000
"""In each direction."""


async def trace(catalog: Catalog, query: TraceLineage) -> EntryLineage:
    await catalog.catch_up()
    async with catalog.database.transaction() as connection:
        if not await visible_ids(connection, query.principal, [query.id]):
            raise not_found("entry")
        walks = [await _walk(connection, query.principal, query.id, up=up) for up in (True, False)]

    async def relatives(distances: dict[str, int]) -> tuple[Relative, ...]:
        found = await catalog.read(query.principal, list(distances)[:MAX_RELATIVES])
        return tuple(Relative(**dict(each.entry), distance=distances[each.entry.id]) for each in found)

    truncated = any(len(walk) > MAX_RELATIVES for walk in walks)
    return EntryLineage(upstream=await relatives(walks[0]), downstream=await relatives(walks[1]), truncated=truncated)


async def _walk(connection: AsyncConnection, principal: Principal, start: str, *, up: bool) -> dict[str, int]:
    """It leads through the principal's own removed entries. It stops at one that is hidden, or distances would tell."""
    mine = (ENTRIES.c.tenant == principal.tenant) & (ENTRIES.c.owner == principal.user)
    passable = select(ENTRIES.c.id).where(visible_to(principal) | mine).order_by(ENTRIES.c.position, ENTRIES.c.id)
    distances, front, distance = dict[str, int](), [start], 0
    while front and len(distances) <= MAX_RELATIVES:
        if up:
            made = ENTRIES.alias()
            sources = select(func.unnest(made.c.sources)).where(made.c.tenant == principal.tenant)
            step = passable.where(ENTRIES.c.id.in_(sources.where(among(made.c.id, front))))
        else:
            step = passable.where(ENTRIES.c.sources.overlap(front))
        front = [id for id in await connection.scalars(step) if id != start and id not in distances]
        distances |= dict.fromkeys(front, distance := distance + 1)
    return distances
