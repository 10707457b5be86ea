"""A projection of every kit's thread. No row is ever deleted."""

from collections.abc import Sequence

from sqlalchemy import Boolean, DateTime, Text, column, table
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts import kits as words
from treadle_contracts.kits import KitCommit, KitEvent
from treadle_contracts.threads import Recorded, Thread
from treadle_runtime.log import Entry

KITS = table(
    "kits",
    *(column(name, Text) for name in ("tenant", "id", "owner", "name", "origin")),
    column("pinned", Boolean),
    column("created_at", DateTime(timezone=True)),
    column("deleted_at", DateTime(timezone=True)),
)
MEMBERSHIPS = table(
    "kit_memberships",
    *(column(name, Text) for name in ("tenant", "kit_id", "dataset_id", "reason", "added_by", "removed_by")),
    column("deleted_at", DateTime(timezone=True)),
)
OF_KIT = (MEMBERSHIPS.c.tenant == KITS.c.tenant) & (MEMBERSHIPS.c.kit_id == KITS.c.id)

_ADD = insert(MEMBERSHIPS)
_ADD_OR_RESTORE = _ADD.on_conflict_do_update(
    index_elements=["tenant", "kit_id", "dataset_id"],
    set_={"reason": _ADD.excluded.reason, "added_by": _ADD.excluded.added_by, "removed_by": None, "deleted_at": None},
)


async def record_kits(connection: AsyncConnection, entries: Sequence[Entry[KitCommit]]) -> None:
    for _, commit in entries:
        for recorded in commit.events:
            await _record(connection, commit.input.thread, recorded)


async def _record(connection: AsyncConnection, kit: Thread, recorded: Recorded[KitEvent]) -> None:
    whose = {"tenant": kit.tenant, "kit_id": kit.id}
    match event := recorded.data:
        case words.KitCreated(owner=owner, name=name, origin=origin):
            row = {"owner": owner, "name": name, "origin": origin, "pinned": origin == "user"}
            await connection.execute(KITS.insert(), dict(kit, **row, created_at=recorded.at))
        case words.KitChanged() if changes := event.changes.model_dump(exclude_none=True):
            await connection.execute(KITS.update().filter_by(**dict(kit)).values(changes))
        case words.KitDeleted():
            await connection.execute(KITS.update().filter_by(**dict(kit)).values(deleted_at=recorded.at))
        case words.KitMembersAdded() if event.members:
            rows = [whose | dict(member) | {"added_by": event.by} for member in event.members]
            await connection.execute(_ADD_OR_RESTORE, rows)
        case words.KitMembersRemoved():
            removed = MEMBERSHIPS.update().filter_by(**whose).where(MEMBERSHIPS.c.dataset_id.in_(event.dataset_ids))
            await connection.execute(removed.values(removed_by=event.by, deleted_at=recorded.at))
