"""Finds a tenant's sources. A projection says which there are, and each one's thread says the rest."""

from collections.abc import Sequence

from sqlalchemy import BigInteger, Text, column, func, select, table
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.sources.events import (
    SourceCommit,
    SourceDefined,
    SourceDeleted,
    SourceEvent,
    SourceInput,
    source_thread,
)
from treadle_contracts.sources.views import GetSource, ListSources, Source, SourceSummary, no_such_source
from treadle_contracts.threads import Thread
from treadle_contracts.tools import Hint, closest
from treadle_contracts.values import Page
from treadle_runtime.database import Database
from treadle_runtime.host import Host
from treadle_runtime.log import Entry
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service
from treadle_runtime.tools import Hinted
from treadle_tools.sources.rules import Registration

SOURCES = table("sources", column("tenant", Text), column("id", Text), column("position", BigInteger))


class Roster:
    def __init__(
        self, service: Service, database: Database, host: Host[Registration, SourceInput, SourceEvent]
    ) -> None:
        self._host = host
        self._projection = Projection(
            service, database, name="sources", kind="source", commit_type=SourceCommit, apply=_apply
        )

    async def at(self, thread: Thread) -> Source | None:
        state = await self._host.state(thread)
        if not state.source:
            return None
        return Source(id=thread.id, skipped=state.source.skipped, **dict(state.source.definition), **dict(state.health))

    async def named(self, tenant: str, name: str) -> Source:
        """Raises a hint if there is none."""
        if source := await self.at(source_thread(tenant, name)):
            return source
        names = [source.name for source in (await self.sources(tenant)).items]
        message = f"There is no source {name[:100]!r}." if names else "There are no sources. An admin registers them."
        raise Hinted(Hint(hint_kind="schema", message=message, alternatives=closest(name, names)))

    async def sources(self, tenant: str, cursor: int | None = None, limit: int = 1000) -> Page[Source]:
        found = select(SOURCES).filter_by(tenant=tenant).order_by(SOURCES.c.position.desc()).limit(limit + 1)
        async with self._projection.current() as connection:
            rows = (await connection.execute(found.where(SOURCES.c.position < cursor) if cursor else found)).all()
        items = [source for row in rows[:limit] if (source := await self.at(Thread(tenant=tenant, id=row.id)))]
        return Page(items=items, next_cursor=str(rows[-2].position) if len(rows) > limit else None)

    async def has_room(self, tenant: str, name: str, limit: int) -> bool:
        """A source that is only being changed always has."""
        own = SOURCES.c.id == source_thread(tenant, name).id
        async with self._projection.current() as connection:
            counted = select(func.count(), func.bool_or(own)).where(SOURCES.c.tenant == tenant)
            count, exists = (await connection.execute(counted)).one()
        return bool(exists or count < limit)

    async def get(self, query: GetSource) -> Source:
        if source := await self.at(source_thread(query.principal.tenant, query.source)):
            return source
        raise no_such_source()

    async def list(self, query: ListSources) -> Page[SourceSummary]:
        page = await self.sources(query.principal.tenant, query.cursor, query.limit)
        items = [SourceSummary(**dict(source), endpoint_count=len(source.endpoints)) for source in page.items]
        return Page(items=items, next_cursor=page.next_cursor)


async def _apply(connection: AsyncConnection, entries: Sequence[Entry[SourceCommit]]) -> None:
    for position, commit in entries:
        thread = dict(commit.input.thread)
        match commit.events[0].data:
            case SourceDefined():
                await connection.execute(insert(SOURCES).values(**thread, position=position).on_conflict_do_nothing())
            case SourceDeleted():
                await connection.execute(SOURCES.delete().filter_by(**thread))
