"""The threads that wait for an effect. The effects queue can vanish unnoticed, and is refilled from these."""

import logging
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Text, bindparam, column, select, table
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.threads import Thread
from treadle_runtime.database import Database
from treadle_runtime.host import Host
from treadle_runtime.log import AnyCommit, Entry
from treadle_runtime.outages import OUTAGES
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service

logger = logging.getLogger(__name__)

OPEN_THREADS = table("open_threads", column("id", Text), column("tenant", Text))


class OpenThreads:
    def __init__(self, service: Service, database: Database, host: Host[Any, Any, Any]) -> None:
        self._host = host
        kind = host.kind.name
        self._projection = Projection(
            service, database, name=f"open_{kind}", kind=kind, commit_type=AnyCommit, apply=_track
        )

    async def reissue(self) -> None:
        of_kind = OPEN_THREADS.c.id.startswith(f"{self._host.kind.name}_", autoescape=True)
        async with self._projection.current() as connection:
            rows = (await connection.execute(select(OPEN_THREADS).where(of_kind))).all()
        for row in rows:
            try:
                await self._host.reissue(Thread(tenant=row.tenant, id=row.id))
            except OUTAGES:
                raise
            except Exception:
                logger.exception("The effects of %s could not be issued again", row.id)


async def _track(connection: AsyncConnection, entries: Sequence[Entry[AnyCommit]]) -> None:
    waiting = {commit.input.thread: bool(commit.awaits) for _, commit in entries}
    if opened := [dict(thread) for thread, waits in waiting.items() if waits]:
        await connection.execute(insert(OPEN_THREADS).on_conflict_do_nothing(), opened)
    if closed := [dict(thread) for thread, waits in waiting.items() if not waits]:
        same = (OPEN_THREADS.c.id == bindparam("id")) & (OPEN_THREADS.c.tenant == bindparam("tenant"))
        await connection.execute(OPEN_THREADS.delete().where(same), closed)
