"""Runs the detectors as the fabric reads conversations. It only notes what they see: `courier` records it."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.conversations import ConversationCommit, events
from treadle_fabric.activity.episodes import Call
from treadle_fabric.activity.tables import CALLS, TURNS
from treadle_fabric.observations.detectors import detect
from treadle_fabric.observations.tables import ERASURES, SIGHTINGS
from treadle_runtime.log import Entry


async def watch(connection: AsyncConnection, entries: Sequence[Entry[ConversationCommit]]) -> None:
    for _, commit in entries:
        where = {"tenant": commit.input.thread.tenant, "conversation_id": commit.input.thread.id}
        calls: dict[str, Call] = {}
        for event in (recorded.data for recorded in commit.events[commit.copied :]):
            if isinstance(event, events.ConversationErased):
                await connection.execute(SIGHTINGS.delete().filter_by(**where))
                erasure = insert(ERASURES).values(**where, user=event.owner.user)
                await connection.execute(erasure.on_conflict_do_nothing())
            elif isinstance(event, events.ApprovalDecided):
                asked = await connection.execute(select(CALLS).filter_by(**where, call_id=event.call_id))
                calls |= {row.call_id: Call(tool=row.tool, arguments=row.arguments) for row in asked}
        if (seen := list(detect(commit, calls))) and (user := await _user(connection, commit, where)):
            await connection.execute(SIGHTINGS.insert(), [where | {"user": user, "sighting": each} for each in seen])


async def _user(connection: AsyncConnection, commit: ConversationCommit, where: dict[str, str]) -> str | None:
    """Only its owner acts in a conversation. An outcome names nobody, but the turn or call that it answers does."""
    if commit.input.principal:
        return commit.input.principal.user
    acted = select(TURNS.c.user).filter_by(**where).union_all(select(CALLS.c.user).filter_by(**where))
    user: str | None = await connection.scalar(acted.limit(1))
    return user
