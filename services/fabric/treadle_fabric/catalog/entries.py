"""The catalog's one table. The projection of each kind of thread writes the rows of its own threads."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Boolean, ColumnElement, DateTime, FromClause, Text, column, table
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, insert
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.identity import Principal

ENTRIES = table(
    "catalog_entries",
    column("tenant", Text),
    column("id", Text),
    column("position", BigInteger),  # The log's, when it was made.
    column("changed_position", BigInteger),  # The log's, at its last change.
    column("entry_type", Text),  # upload, export, document, derived, workflow_output or materialized.
    column("name", Text),  # What SQL calls a table, or a file's name.
    column("status", Text),  # reading, ready or failed.
    column("owner", Text),
    column("shared", Boolean),
    column("durable", Boolean),
    column("conversation_id", Text),  # Where it was made.
    column("created_at", DateTime(timezone=True)),
    column("removed_at", DateTime(timezone=True)),  # A removed entry keeps its row, emptied of names and data.
    column("sources", ARRAY(Text)),  # The ids of the entries that it was made from.
    column("columns", JSONB(none_as_null=True)),  # A ready dataset's `Column`s. NULL for any other entry.
    column("intelligence", JSONB(none_as_null=True)),  # An `Intelligence`, or NULL.
    column("details", JSONB),  # What only its own type of entry has.
)
DURABLE = frozenset({"upload", "export", "document", "workflow_output"})
"""The other types can be made again from these or from a source, so they may be cleaned up."""


def visible_to(principal: Principal, entries: FromClause = ENTRIES) -> ColumnElement[bool]:
    """The one rule of who sees an entry. `entries` may be an alias of the table."""
    allowed = (entries.c.owner == principal.user) | entries.c.shared
    return (entries.c.tenant == principal.tenant) & allowed & entries.c.removed_at.is_(None)


async def put_entry(
    connection: AsyncConnection,
    *,
    tenant: str,
    id: str,
    position: int,
    entry_type: str,
    name: str,
    owner: str,
    created_at: datetime,
    status: str = "ready",
    **more: Any,
) -> None:
    """Add an entry, or change the one with this id. `more` gives further columns, such as `shared`."""
    given = {"changed_position": position, "entry_type": entry_type, "name": name, "status": status, **more}
    first = {"position": position, "owner": owner, "created_at": created_at, "durable": entry_type in DURABLE}
    added = insert(ENTRIES).values(tenant=tenant, id=id, **first | given)
    await connection.execute(added.on_conflict_do_update(index_elements=["tenant", "id"], set_=given))


async def remove_entry(connection: AsyncConnection, *, tenant: str, id: str, position: int, at: datetime) -> None:
    emptied = {"name": "", "columns": None, "intelligence": None, "details": {}}
    removal = ENTRIES.update().values(removed_at=at, changed_position=position, **emptied)
    await connection.execute(removal.filter_by(tenant=tenant, id=id))
