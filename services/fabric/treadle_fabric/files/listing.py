"""A projection of every file's thread into the catalog."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.files import FileCommit, FileEntry, ListFiles
from treadle_contracts.values import Page
from treadle_fabric.catalog.entries import ENTRIES, put_entry
from treadle_fabric.paging import visible_page
from treadle_runtime.database import Database
from treadle_runtime.log import Entry
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service


class Files:
    def __init__(self, service: Service, database: Database) -> None:
        self._projection = Projection(
            service, database, name="files", kind="file", commit_type=FileCommit, apply=_apply
        )

    async def list(self, query: ListFiles) -> Page[FileEntry]:
        narrowed = [ENTRIES.c.details.contains({"media_type": query.media_type})] if query.media_type else []
        return await visible_page(self._projection, query, _file, ENTRIES.c.entry_type == "export", *narrowed)


def _file(row: Row[Any]) -> FileEntry:
    return FileEntry(file=row.details, created_at=row.created_at)


async def _apply(connection: AsyncConnection, entries: Sequence[Entry[FileCommit]]) -> None:
    for position, commit in entries:
        received, file = commit.input, commit.events[0].data.file
        assert received.principal
        await put_entry(
            connection,
            **dict(received.thread),
            position=position,
            entry_type="export",
            name=file.filename,
            owner=received.principal.user,
            created_at=received.at,
            conversation_id=file.lineage.thread_id,
            sources=file.lineage.sources,
            details=file,
        )
