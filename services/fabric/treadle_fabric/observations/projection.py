"""Observations' threads, as rows and as items of the index."""

from collections.abc import Sequence

from sqlalchemy import Row, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.observations import (
    Evidence,
    Link,
    ListObservations,
    Observation,
    ObservationCommit,
    ObservationErased,
    Observed,
)
from treadle_contracts.threads import Thread
from treadle_contracts.values import Page
from treadle_fabric import index
from treadle_fabric.observations.tables import EVIDENCE, OBSERVATIONS
from treadle_runtime.log import Entry

SIGNALS = "signals"
SHOWN_EVIDENCE = 20


async def apply(connection: AsyncConnection, entries: Sequence[Entry[ObservationCommit]]) -> None:
    for position, commit in entries:
        thread = commit.input.thread
        for event in (recorded.data for recorded in commit.events):
            if isinstance(event, Observed):
                await _keep(connection, thread, position, event)
            elif isinstance(event, ObservationErased):
                await connection.execute(OBSERVATIONS.delete().filter_by(tenant=thread.tenant, id=thread.id))
                await index.remove(connection, thread.tenant, SIGNALS, [thread.id])
                await _link(connection, thread, event.user, event.key, event.links, afresh=True)


async def _keep(connection: AsyncConnection, thread: Thread, position: int, event: Observed) -> None:
    now = {"text": event.text, "confidence": event.confidence, "position": position}
    added = insert(OBSERVATIONS).values(**dict(thread), **dict(event.subject), user=event.user, **now)
    await connection.execute(added.on_conflict_do_update(index_elements=["tenant", "id"], set_=now))
    await _link(connection, thread, event.user, event.subject.key, event.evidence, afresh=event.afresh)
    data = dict(event.subject) | {"confidence": event.confidence, "at": f"{event.stated_at:%F %T}"}
    passages = [index.Passage(event.text)]
    item = index.Item(**dict(thread), corpus=SIGNALS, audience=event.user, passages=passages, data=data)
    await index.put(connection, [item])


async def _link(
    connection: AsyncConnection, thread: Thread, user: str, key: str, links: Sequence[Link], *, afresh: bool
) -> None:
    of = {"tenant": thread.tenant, "observation_id": thread.id}
    if afresh:
        await connection.execute(EVIDENCE.delete().filter_by(**of))
    if rows := [of | {"user": user, "key": key} | dict(link) for link in links]:
        await connection.execute(insert(EVIDENCE).on_conflict_do_nothing(), rows)


async def page(connection: AsyncConnection, query: ListObservations) -> Page[Observation]:
    wanted = query.model_dump(include={"id", "category"}, exclude_none=True)
    found = select(OBSERVATIONS).filter_by(tenant=query.principal.tenant, user=query.principal.user, **wanted)
    if query.cursor:
        found = found.where(OBSERVATIONS.c.position < query.cursor)
    rows = (await connection.execute(found.order_by(OBSERVATIONS.c.position.desc()).limit(query.limit + 1))).all()
    behind: dict[str, list[Row[tuple[object, ...]]]] = {row.id: [] for row in rows}
    links = select(EVIDENCE).filter_by(tenant=query.principal.tenant).where(EVIDENCE.c.observation_id.in_(behind))
    for link in await connection.execute(links.where(EVIDENCE.c.text.is_not(None)).order_by("at", "sequence")):
        behind[link.observation_id].append(link)
    items = [
        Observation(
            **row._mapping,
            evidence_count=len(behind[row.id]),
            evidence=tuple(Evidence(**link._mapping) for link in behind[row.id][-SHOWN_EVIDENCE:]),
        )
        for row in rows[: query.limit]
    ]
    return Page(items=items, next_cursor=str(rows[-2].position) if len(rows) > query.limit else None)
