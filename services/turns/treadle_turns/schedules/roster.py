"""Who has which schedules: a projection of every schedule's thread."""

from collections.abc import Sequence

from sqlalchemy import BigInteger, Boolean, Text, column, func, select, table
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.problems import Refused
from treadle_contracts.schedules import ListSchedules, ScheduleCommit, ScheduleCreated, ScheduleDeleted
from treadle_contracts.threads import Thread
from treadle_contracts.values import Page
from treadle_runtime.database import Database
from treadle_runtime.log import Entry
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service

SCHEDULES = table(
    "schedules",
    column("tenant", Text),
    column("id", Text),
    column("owner", Text),
    column("position", BigInteger),
    column("live", Boolean),
)


class Roster:
    def __init__(self, service: Service, database: Database) -> None:
        self._most = service.settings.max_schedules
        self._projection = Projection(
            service, database, name="schedules", kind="schedule", commit_type=ScheduleCommit, apply=_apply
        )

    async def reserve(self, thread: Thread, user: str) -> None:
        """Counts a schedule before its first commit, so that requests made at once cannot pass the limit together."""
        theirs = select(func.count()).select_from(SCHEDULES).filter_by(tenant=thread.tenant, owner=user, live=True)
        async with self._projection.current() as connection:
            await connection.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"{thread.tenant} {user}"))))
            row = insert(SCHEDULES).values(**dict(thread), owner=user, live=True).on_conflict_do_nothing()
            if (await connection.execute(row)).rowcount and (await connection.scalar(theirs) or 0) > self._most:
                detail = f"A user may have {self._most} schedules. Delete one, or raise max_schedules."
                raise Refused(409, "too_many_schedules", detail)

    async def ids(self, query: ListSchedules) -> Page[str]:
        position = SCHEDULES.c.position
        found = select(SCHEDULES).filter_by(tenant=query.principal.tenant, owner=query.principal.user, live=True)
        found = found.where(position < query.cursor if query.cursor else position.is_not(None))
        async with self._projection.current() as connection:
            rows = (await connection.execute(found.order_by(position.desc()).limit(query.limit + 1))).all()
        cursor = str(rows[-2].position) if len(rows) > query.limit else None
        return Page(items=[row.id for row in rows[: query.limit]], next_cursor=cursor)


async def _apply(connection: AsyncConnection, entries: Sequence[Entry[ScheduleCommit]]) -> None:
    """The row of a deleted or refused schedule stays, or a repeat of its first command would reserve it again."""
    for position, commit in entries:
        first, principal = commit.events[0], commit.input.principal
        if principal and (first.sequence == 1 or isinstance(first.data, ScheduleDeleted)):
            changes = {"position": position, "live": isinstance(first.data, ScheduleCreated)}
            row = insert(SCHEDULES).values(**dict(commit.input.thread), owner=principal.user, **changes)
            await connection.execute(row.on_conflict_do_update(index_elements=["tenant", "id"], set_=changes))
