"""The catalog: a projection of every dataset's thread."""

from collections.abc import Sequence

from sqlalchemy import BigInteger, DateTime, Text, column, table
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts import datasets as words
from treadle_contracts.datasets import CatalogEntry, DatasetCommit, ListDatasets
from treadle_contracts.values import Page
from treadle_fabric.paging import owned_page
from treadle_runtime.database import Database
from treadle_runtime.log import Entry
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service

ENTRIES = table(
    "catalog_entries",
    column("tenant", Text),
    column("id", Text),
    column("position", BigInteger),
    column("owner", Text),
    column("filename", Text),
    column("conversation_id", Text),
    column("created_at", DateTime(timezone=True)),
    column("status", Text),
    column("table_name", Text),
    column("table", JSONB),
    column("other_ids", JSONB),
    column("error", Text),
    column("entry_type", Text),
    column("lineage", JSONB),
    column("snapshot", JSONB),
)


class Catalog:
    def __init__(self, service: Service, database: Database) -> None:
        self._projection = Projection(
            service, database, name="catalog", kind="dataset", commit_type=DatasetCommit, apply=_apply
        )

    async def list(self, query: ListDatasets) -> Page[CatalogEntry]:
        return await owned_page(
            self._projection, ENTRIES, query, CatalogEntry, id=query.id, table_name=query.table_name
        )


async def _apply(connection: AsyncConnection, entries: Sequence[Entry[DatasetCommit]]) -> None:
    for position, commit in entries:
        thread = commit.input.thread
        change = ENTRIES.update().filter_by(tenant=thread.tenant, id=thread.id)
        for recorded in commit.events:
            if recorded.sequence == 1 and (principal := commit.input.principal):
                entry = {"position": position, "owner": principal.user, "created_at": recorded.at, "status": "reading"}
                await connection.execute(ENTRIES.insert().values(**dict(thread), **entry, filename=""))
            match event := recorded.data:
                case words.DatasetUploaded():
                    statement = change.values(
                        filename=event.upload.filename,
                        conversation_id=event.conversation_id,
                        status="reading",
                        error=None,
                    )
                case words.DatasetReady(table=read, others=others):
                    statement = change.values(status="ready", table_name=read.name, table=read, other_ids=others)
                case words.TableRenamed():
                    statement = change.values(table_name=event.table.name, table=event.table)
                case words.DatasetKept(table=kept, lineage=lineage, snapshot=snapshot):
                    statement = change.values(
                        status="ready",
                        entry_type="materialized" if snapshot else "derived",
                        conversation_id=lineage.thread_id,
                        table_name=kept.name,
                        table=kept,
                        lineage=lineage,
                        snapshot=snapshot,
                    )
                case words.DatasetFailed():
                    statement = change.values(status="failed", error=event.message)
                case _:
                    continue
            await connection.execute(statement)
