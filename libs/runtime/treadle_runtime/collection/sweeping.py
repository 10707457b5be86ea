"""Keeps count, from pass to pass, of how long nothing has named a blob."""

from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice

from sqlalchemy import BigInteger, DateTime, Text, column, select, table
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

CONDEMNED = table(
    "condemned",
    column("tenant", Text),
    column("name", Text),
    column("position", BigInteger),
    column("since", DateTime(timezone=True)),
    column("seen_at", DateTime(timezone=True)),
)
"""Blobs by hash and unfinished uploads by id, each with the position of its last write. Losing it only delays."""

_ROWS = 1000


class Sweep:
    """The record of one pass."""

    def __init__(self, connection: AsyncConnection, tenant: str, now: datetime) -> None:
        self.deleted = 0
        self._connection = connection
        self._tenant = tenant
        self._now = now
        self._began = datetime.now(UTC)
        self._sentences: set[datetime] = set()

    async def condemn(
        self, found: Mapping[str, int], grace: timedelta, delete: Callable[[str, str, int], Awaitable[None]]
    ) -> None:
        # The grace runs from the end of the marking, and must be over by the start of the pass that deletes.
        marked_at = self._now + (datetime.now(UTC) - self._began)
        left = iter(found)
        while names := list(islice(left, _ROWS)):
            earlier = select(CONDEMNED).where(CONDEMNED.c.tenant == self._tenant, CONDEMNED.c.name.in_(names))
            known = {(row.name, row.position): row.since for row in await self._connection.execute(earlier)}
            waiting = []
            for name in names:
                if (since := known.get((name, found[name]), marked_at)) + grace <= self._now:
                    await delete(self._tenant, name, found[name])
                    self.deleted += 1
                else:
                    waiting.append({"name": name, "position": found[name], "since": since})
                    self._sentences.add(since + grace)
            if waiting:
                row = insert(CONDEMNED).values(tenant=self._tenant, seen_at=self._now)
                again = {name: row.excluded[name] for name in ("position", "since", "seen_at")}
                await self._connection.execute(
                    row.on_conflict_do_update(index_elements=["tenant", "name"], set_=again), waiting
                )

    async def pardon_the_rest(self) -> None:
        unseen = (CONDEMNED.c.tenant == self._tenant) & (CONDEMNED.c.seen_at != self._now)
        await self._connection.execute(CONDEMNED.delete().where(unseen))

    def next(self, interval: timedelta) -> datetime:
        return min([self._now + interval, *self._sentences])
