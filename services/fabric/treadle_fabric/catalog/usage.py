"""Reads temperatures from the activity tables. Everyone's use counts, and only the number comes out."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import distinct, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_fabric.activity.tables import CALLS
from treadle_fabric.catalog.temperature import WINDOW, Usage, temperature

_FEW = 200
"""Up to this many are looked up in the index of calls by dataset. For more, reading all recent calls is quicker."""


async def temperatures(
    connection: AsyncConnection, tenant: str, created: Mapping[str, datetime], now: datetime
) -> dict[str, int]:
    """`created` has each wanted entry's id and when it was made."""
    if not created:
        return {}
    calls = select(func.unnest(CALLS.c.dataset_ids).label("id"), CALLS.c.at, CALLS.c.conversation_id, CALLS.c.user)
    calls = calls.where(CALLS.c.tenant == tenant, CALLS.c.at > now - WINDOW)
    uses = (calls.where(CALLS.c.dataset_ids.overlap(list(created))) if len(created) <= _FEW else calls).subquery()
    breadth = func.count(distinct(uses.c.conversation_id)), func.count(distinct(uses.c.user))
    rows = await connection.execute(select(uses.c.id, func.max(uses.c.at), func.count(), *breadth).group_by(uses.c.id))
    used = {id: Usage(last_at=at, calls=n, conversations=places, users=users) for id, at, n, places, users in rows}
    return {id: temperature(used.get(id) or Usage(last_at=at), now) for id, at in created.items()}
