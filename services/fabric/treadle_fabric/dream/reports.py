"""Every dream's report, as far as it has come."""

from collections.abc import Sequence

from sqlalchemy import BigInteger, Text, column, select, table
from sqlalchemy.dialects.postgresql import JSONB, insert
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.dreams import Dream, DreamCommit, ListDreams
from treadle_contracts.values import Page
from treadle_fabric.dream.rules import reported
from treadle_runtime.database import Database
from treadle_runtime.log import Entry
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service

DREAMS = table(
    "dreams", column("tenant", Text), column("id", Text), column("position", BigInteger), column("report", JSONB)
)
_NEWEST_FIRST = select(DREAMS.c.report, DREAMS.c.position).order_by(DREAMS.c.position.desc())


class Reports:
    def __init__(self, service: Service, database: Database) -> None:
        self._projection = Projection(
            service, database, name="dreams", kind="dream", commit_type=DreamCommit, apply=_apply
        )

    async def list(self, query: ListDreams) -> Page[Dream]:
        found = _NEWEST_FIRST.filter_by(tenant=query.principal.tenant).limit(query.limit + 1)
        if query.id is not None:
            found = found.filter_by(id=query.id)
        if query.cursor:
            found = found.where(DREAMS.c.position < query.cursor)
        async with self._projection.current() as connection:
            rows = (await connection.execute(found)).all()
        items = [Dream.model_validate(row.report) for row in rows[: query.limit]]
        return Page(items=items, next_cursor=str(rows[-2].position) if len(rows) > query.limit else None)


async def _apply(connection: AsyncConnection, entries: Sequence[Entry[DreamCommit]]) -> None:
    for position, commit in entries:
        tenant = commit.input.thread.tenant
        stored = await connection.scalar(_NEWEST_FIRST.filter_by(tenant=tenant).limit(1))
        report = before = Dream.model_validate(stored) if stored else None
        for recorded in commit.events:
            report = reported(report, recorded)
        if report and report != before:
            row = insert(DREAMS).values(tenant=tenant, id=report.id, position=position, report=report)
            await connection.execute(
                row.on_conflict_do_update(index_elements=["tenant", "id"], set_={"report": report})
            )
