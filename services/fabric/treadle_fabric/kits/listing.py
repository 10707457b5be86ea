"""A user's kits, with the members that the user can still see."""

from collections import defaultdict
from datetime import UTC, datetime
from statistics import fmean

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.kits import Kit, KitMember, ListKits
from treadle_contracts.values import Page
from treadle_fabric.catalog.entries import ENTRIES, visible_to
from treadle_fabric.catalog.usage import temperatures
from treadle_fabric.kits.tables import KITS, MEMBERSHIPS, OF_KIT


async def list_kits(connection: AsyncConnection, query: ListKits) -> Page[Kit]:
    """One that came apart is left out of the list, and can still be had by its id."""
    principal = query.principal
    theirs = (KITS.c.tenant == principal.tenant) & (KITS.c.owner == principal.user) & KITS.c.deleted_at.is_(None)
    if query.id is not None:
        theirs &= KITS.c.id == query.id
    held = select(MEMBERSHIPS, ENTRIES.c.name, ENTRIES.c.created_at).join_from(KITS, MEMBERSHIPS, OF_KIT)
    held = held.join(ENTRIES, ENTRIES.c.id == MEMBERSHIPS.c.dataset_id)
    rows = (
        await connection.execute(held.where(theirs, visible_to(principal), MEMBERSHIPS.c.deleted_at.is_(None)))
    ).all()
    created = {row.dataset_id: row.created_at for row in rows}
    heat = await temperatures(connection, principal.tenant, created, datetime.now(UTC))
    members = defaultdict[str, list[KitMember]](list)
    for row in sorted(rows, key=lambda row: (-heat[row.dataset_id], row.name, row.dataset_id)):
        members[row.kit_id].append(KitMember(**row._asdict(), temperature=heat[row.dataset_id]))
    kits = [
        Kit(**row._asdict(), members=tuple(members[row.id]), temperature=_mean(members[row.id]))
        for row in await connection.execute(select(KITS).where(theirs))
        if members[row.id] or row.pinned or row.origin == "user" or query.id
    ]
    kits.sort(key=lambda kit: (-kit.temperature, kit.name, kit.id))
    end = query.cursor + query.limit
    return Page(items=kits[query.cursor : end], next_cursor=str(end) if end < len(kits) else None)


def _mean(members: list[KitMember]) -> int:
    return round(fmean(member.temperature for member in members)) if members else 0
