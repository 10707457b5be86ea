"""Finds a tenant's primitives. A projection says which there are, and each one's thread says the rest."""

from collections.abc import Sequence

from sqlalchemy import BigInteger, Text, column, select, table
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.primitives.definitions import PrimitiveSummary
from treadle_contracts.primitives.events import (
    PrimitiveCommit,
    PrimitiveEvent,
    PrimitiveInput,
    PrimitiveRegistered,
    primitive_thread,
)
from treadle_contracts.primitives.views import GetPrimitive, ListPrimitives, Primitive, no_such_primitive
from treadle_contracts.threads import Thread
from treadle_contracts.values import Page
from treadle_runtime.database import Database
from treadle_runtime.host import Host
from treadle_runtime.log import Entry
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service
from treadle_tools.primitives.rules import History

PRIMITIVES = table("primitives", column("tenant", Text), column("id", Text), column("position", BigInteger))


class Roster:
    def __init__(
        self, service: Service, database: Database, host: Host[History, PrimitiveInput, PrimitiveEvent]
    ) -> None:
        self.host = host
        self._projection = Projection(
            service, database, name="primitives", kind="primitive", commit_type=PrimitiveCommit, apply=_apply
        )

    async def named(self, tenant: str, name: str) -> History:
        return await self.host.state(primitive_thread(tenant, name))

    async def threads(self) -> Sequence[Thread]:
        """Of every tenant."""
        async with self._projection.current() as connection:
            return [Thread(tenant=row.tenant, id=row.id) for row in await connection.execute(select(PRIMITIVES))]

    async def get(self, query: GetPrimitive) -> Primitive:
        thread = primitive_thread(query.principal.tenant, query.primitive)
        if not (history := await self.host.state(thread)).versions:
            raise no_such_primitive()
        return Primitive(**dict(_summary(history)), id=thread.id, versions=history.versions)

    async def list(self, query: ListPrimitives) -> Page[PrimitiveSummary]:
        tenant, limit, position = query.principal.tenant, query.limit, PRIMITIVES.c.position
        found = select(PRIMITIVES).filter_by(tenant=tenant).order_by(position.desc()).limit(limit + 1)
        async with self._projection.current() as connection:
            rows = (await connection.execute(found.where(position < query.cursor) if query.cursor else found)).all()
        items = [_summary(await self.host.state(Thread(tenant=tenant, id=row.id))) for row in rows[:limit]]
        return Page(items=items, next_cursor=str(rows[-2].position) if len(rows) > limit else None)


def _summary(history: History) -> PrimitiveSummary:
    return (history.live or history.versions)[-1].summary()


async def _apply(connection: AsyncConnection, entries: Sequence[Entry[PrimitiveCommit]]) -> None:
    for position, commit in entries:
        if isinstance(commit.events[0].data, PrimitiveRegistered):
            row = insert(PRIMITIVES).values(**dict(commit.input.thread), position=position)
            await connection.execute(row.on_conflict_do_nothing())
