"""Every pattern that was noted. The index has the latest of each id, so an erasure uncovers the one before."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import DateTime, Text, any_, column, literal, select, table
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.patterns import Pattern, PatternCommit, PatternsErased, PatternsNoted
from treadle_fabric.index import Item, Passage, put, remove
from treadle_runtime.log import Entry

CORPUS = "patterns"

PATTERNS = table(
    "patterns",
    *(column(name, Text) for name in ("tenant", "conversation_id", "id", "kind", "audience", "text", "call_id")),
    column("at", DateTime(timezone=True)),
)
_NOTE = insert(PATTERNS)
_NOTE_OR_RENEW = _NOTE.on_conflict_do_update(
    index_elements=["tenant", "conversation_id", "id"],
    set_={name: _NOTE.excluded[name] for name in Pattern.model_fields},
)


async def shelve(connection: AsyncConnection, entries: Sequence[Entry[PatternCommit]]) -> None:
    touched = defaultdict[str, set[str]](set)
    for _, commit in entries:
        tenant = commit.input.thread.tenant
        match event := commit.events[0].data:
            case PatternsNoted():
                whose = {"tenant": tenant, "conversation_id": event.conversation_id}
                await connection.execute(_NOTE_OR_RENEW, [whose | dict(pattern) for pattern in event.patterns])
                touched[tenant].update(pattern.id for pattern in event.patterns)
            case PatternsErased():
                erasure = PATTERNS.delete().filter_by(tenant=tenant, conversation_id=event.conversation_id)
                touched[tenant].update(await connection.scalars(erasure.returning(PATTERNS.c.id)))
    for tenant, ids in touched.items():
        await _index(connection, tenant, ids)


async def _index(connection: AsyncConnection, tenant: str, ids: Collection[str]) -> None:
    noted = select(PATTERNS).where(PATTERNS.c.tenant == tenant, PATTERNS.c.id == any_(literal(list(ids), ARRAY(Text))))
    latest = {row.id: row for row in await connection.execute(noted.order_by(PATTERNS.c.at, PATTERNS.c.call_id))}
    items = (
        Item(tenant=tenant, corpus=CORPUS, id=id, audience=row.audience, passages=[Passage(row.text)])
        for id, row in latest.items()
    )
    await put(connection, items)
    await remove(connection, tenant, CORPUS, (id for id in ids if id not in latest))
