"""A projection of every file's thread into the catalog."""

from collections.abc import Sequence

from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.files import FileCommit, FileEntry, FileKept, ListFiles
from treadle_contracts.values import Json, Page
from treadle_fabric.catalog.entries import ENTRIES, put_entry
from treadle_fabric.catalog.standing import apply_standing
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


def _file(row: Json) -> FileEntry:
    return FileEntry.model_validate(row | {"file": row["details"]})


async def _apply(connection: AsyncConnection, entries: Sequence[Entry[FileCommit]]) -> None:
    for position, commit in entries:
        for recorded in commit.events:
            if not isinstance(kept := recorded.data, FileKept):
                await apply_standing(connection, commit.input.thread, position, recorded)
                continue
            await put_entry(
                connection,
                **dict(commit.input.thread),
                position=position,
                entry_type="export",
                name=kept.file.filename,
                owner=kept.owner,
                created_at=recorded.at,
                conversation_id=kept.file.lineage.thread_id,
                sources=kept.file.lineage.sources,
                details=kept.file,
            )
