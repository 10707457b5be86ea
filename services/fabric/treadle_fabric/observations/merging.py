"""Which observation a sighting belongs to."""

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.observations import Observe
from treadle_contracts.threads import Thread
from treadle_fabric.observations.tables import EVIDENCE, OBSERVATIONS


async def unrecorded(connection: AsyncConnection, tenant: str, sighting: Observe) -> Observe | None:
    """Without the evidence that an observation has, or had when it was deleted. So a rebuild concludes nothing anew."""
    linked = select(EVIDENCE.c.thread, EVIDENCE.c.sequence).filter_by(tenant=tenant, key=sighting.subject.key)
    rows = await connection.execute(linked.where(EVIDENCE.c.thread.in_([each.thread for each in sighting.evidence])))
    known = {(row.thread, row.sequence) for row in rows}
    fresh = tuple(each for each in sighting.evidence if (each.thread, each.sequence) not in known)
    return Observe(subject=sighting.subject, evidence=fresh) if fresh else None


async def same_as(connection: AsyncConnection, tenant: str, user: str, sighting: Observe) -> Thread | None:
    """The user's observation with its key or, for free text, with its very words."""
    key = sighting.subject.key
    found = select(OBSERVATIONS.c.id).filter_by(tenant=tenant, user=user, key=key)
    if not key:
        found = found.filter_by(text=sighting.evidence[0].text)
    id = await connection.scalar(found.order_by(OBSERVATIONS.c.id).limit(1))
    return Thread(tenant=tenant, id=id) if id else None
