"""A projection of every file's thread."""

from collections.abc import Sequence

from sqlalchemy import BigInteger, DateTime, Text, column, table
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.files import FileCommit, FileEntry, ListFiles
from treadle_contracts.values import Page
from treadle_fabric.paging import owned_page
from treadle_runtime.database import Database
from treadle_runtime.log import Entry
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service

FILES = table(
    "files",
    column("tenant", Text),
    column("id", Text),
    column("position", BigInteger),
    column("owner", Text),
    column("created_at", DateTime(timezone=True)),
    column("media_type", Text),
    column("file", JSONB),
)


class Files:
    def __init__(self, service: Service, database: Database) -> None:
        self._projection = Projection(
            service, database, name="files", kind="file", commit_type=FileCommit, apply=_apply
        )

    async def list(self, query: ListFiles) -> Page[FileEntry]:
        return await owned_page(self._projection, FILES, query, FileEntry, id=query.id, media_type=query.media_type)


async def _apply(connection: AsyncConnection, entries: Sequence[Entry[FileCommit]]) -> None:
    for position, commit in entries:
        received, file = commit.input, commit.events[0].data.file
        assert received.principal
        row = {"position": position, "owner": received.principal.user, "created_at": received.at, "file": file}
        await connection.execute(FILES.insert().values(**dict(received.thread), **row, media_type=file.media_type))
