"""Applies to an entry's row the events that datasets and files have in common."""

from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.entries import EntryRemoved, EntryRetained, SharingChanged
from treadle_contracts.threads import Recorded, Thread
from treadle_contracts.values import Tagged
from treadle_fabric.catalog.entries import change_entry, remove_entry


async def apply_standing(
    connection: AsyncConnection, thread: Thread, position: int, recorded: Recorded[Tagged]
) -> None:
    match recorded.data:
        case SharingChanged(shared=shared):
            await change_entry(connection, **dict(thread), position=position, shared=shared)
        case EntryRetained():
            await change_entry(connection, **dict(thread), position=position, durable=True)
        case EntryRemoved(owner=owner, sources=sources):
            await remove_entry(
                connection, **dict(thread), position=position, at=recorded.at, owner=owner, sources=sources
            )
