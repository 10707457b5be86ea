"""The dream's step that notes what the calls since the last dream teach."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby

from sqlalchemy import exists, func, select

from treadle_contracts.dreams import DREAMER
from treadle_contracts.patterns import ErasePatterns, NotePatterns, pattern_thread
from treadle_fabric.activity.tables import CALLS
from treadle_fabric.dream.dreaming import Dreaming
from treadle_fabric.dream.sending import send_all
from treadle_fabric.patterns.lessons import SOURCE_TOOL, Call, Endpoint, lessons
from treadle_fabric.patterns.shelf import PATTERNS


async def extract_patterns(dreaming: Dreaming) -> Mapping[str, int]:
    tenant, connection = dreaming.tenant, dreaming.connection
    ours = CALLS.c.tenant == tenant
    notable = (CALLS.c.outcome != "ok") | (CALLS.c.tool == SOURCE_TOOL) | (func.cardinality(CALLS.c.join_keys) > 0)
    conversations = (
        select(CALLS.c.conversation_id)
        .where(ours, CALLS.c.position > dreaming.since)
        .intersect(select(CALLS.c.conversation_id).where(ours, notable))
    )
    known = defaultdict[str, set[tuple[str, str]]](set)
    noted = select(PATTERNS).where(PATTERNS.c.tenant == tenant, PATTERNS.c.conversation_id.in_(conversations))
    for row in await connection.execute(noted):
        known[row.conversation_id].add((row.id, row.call_id))
    calls = select(CALLS.c.conversation_id, *(CALLS.c[name] for name in Call._fields))
    calls = calls.where(ours, CALLS.c.conversation_id.in_(conversations))
    rows = await connection.execute(calls.order_by(CALLS.c.conversation_id, CALLS.c.sequence))
    real, notes = await _answering(dreaming), []
    for id, its_rows in groupby(rows, key=lambda row: row.conversation_id):
        taught = lessons([Call._make(row[1:]) for row in its_rows], real)
        if new := tuple(pattern for pattern in taught if (pattern.id, pattern.call_id) not in known[id]):
            notes.append((pattern_thread(tenant, id), NotePatterns(conversation_id=id, patterns=new)))
    await send_all(dreaming, notes, user=DREAMER)
    return {"patterns_noted": sum(len(note.patterns) for _, note in notes), "erased_late": await _erase_late(dreaming)}


async def _answering(dreaming: Dreaming) -> set[Endpoint]:
    names = select(CALLS.c.arguments["source"].astext, CALLS.c.arguments["endpoint"].astext).distinct()
    answered = names.where(CALLS.c.tenant == dreaming.tenant, CALLS.c.tool == SOURCE_TOOL, CALLS.c.outcome == "ok")
    return {(source, endpoint) for source, endpoint in await dreaming.connection.execute(answered)}


async def _erase_late(dreaming: Dreaming) -> int:
    """A conversation may have been erased between an earlier dream's reading it and noting its first patterns."""
    its_calls = exists().where(CALLS.c.tenant == dreaming.tenant, CALLS.c.conversation_id == PATTERNS.c.conversation_id)
    orphans = select(PATTERNS.c.conversation_id).where(PATTERNS.c.tenant == dreaming.tenant, ~its_calls).distinct()
    ids = (await dreaming.connection.scalars(orphans)).all()
    erasures = [(pattern_thread(dreaming.tenant, id), ErasePatterns(conversation_id=id)) for id in ids]
    await send_all(dreaming, erasures, user=DREAMER)
    return len(ids)
