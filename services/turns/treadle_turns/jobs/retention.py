"""Erases the conversations that were begun for one call, some time after their last call has ended."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import exists, select

from treadle_contracts.conversations import ConversationCommit
from treadle_contracts.conversations.commands import EraseConversation
from treadle_contracts.identity import Principal
from treadle_contracts.threads import Input, Thread
from treadle_contracts.values import digest
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service
from treadle_turns.jobs.rows import JOBS

BATCH = 500
"""In one sweep, so that a backlog of old jobs leaves room for new work."""


async def erase_old_jobs(service: Service, projection: Projection[ConversationCommit]) -> None:
    now, other = datetime.now(UTC), JOBS.alias()
    since = now - timedelta(seconds=service.settings.job_retention_seconds)
    used = exists().where(
        other.c.tenant == JOBS.c.tenant,
        other.c.conversation_id == JOBS.c.conversation_id,
        other.c.finished_at.is_(None) | (other.c.finished_at > since),
    )
    old = select(JOBS).where(JOBS.c.alone, JOBS.c.finished_at <= since, ~used).order_by(JOBS.c.finished_at)
    async with projection.current() as connection:
        rows = (await connection.execute(old.limit(BATCH))).all()
    for row in rows:
        erase = Input[EraseConversation](
            id=f"erase_{digest(row.conversation_id, now.isoformat())}",
            thread=Thread(tenant=row.tenant, id=row.conversation_id),
            at=now,
            body=EraseConversation(if_unused_since=since),
            principal=Principal(tenant=row.tenant, user=row.owner),
        )
        await service.queues.send(erase)
