"""A projection of every dataset's thread into the catalog."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts import datasets as words
from treadle_contracts.datasets import CatalogEntry, DatasetCommit, DatasetEvent, ListDatasets, Table
from treadle_contracts.values import Json, Page
from treadle_fabric.catalog.entries import ENTRIES, put_entry
from treadle_fabric.paging import visible_page
from treadle_runtime.database import Database
from treadle_runtime.log import Entry
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service


class Catalog:
    def __init__(self, service: Service, database: Database) -> None:
        self._projection = Projection(
            service, database, name="catalog", kind="dataset", commit_type=DatasetCommit, apply=_apply
        )

    async def list(self, query: ListDatasets) -> Page[CatalogEntry]:
        narrowed = [ENTRIES.c.name == query.table_name] if query.table_name else []
        return await visible_page(
            self._projection, query, _dataset, ENTRIES.c.entry_type.not_in(("export", "document")), *narrowed
        )


def _dataset(row: Row[Any]) -> CatalogEntry:
    return CatalogEntry.model_validate({"filename": "", **row._asdict(), **row.details}, extra="ignore")


async def _apply(connection: AsyncConnection, entries: Sequence[Entry[DatasetCommit]]) -> None:
    for position, commit in entries:
        thread = commit.input.thread
        for recorded in commit.events:
            if recorded.sequence == 1 and (principal := commit.input.principal):
                new = {"entry_type": "upload", "name": "", "status": "reading", "owner": principal.user}
                await put_entry(connection, **dict(thread), position=position, created_at=recorded.at, **new)
            if changed := _changed(recorded.data):
                changed["details"] = ENTRIES.c.details.concat(changed["details"])
                change = ENTRIES.update().filter_by(**dict(thread))
                await connection.execute(change.values(changed_position=position, **changed))


def _changed(event: DatasetEvent) -> Json:
    """`details` is merged into what the row has."""
    match event:
        case words.DatasetUploaded(upload=upload, conversation_id=conversation_id):
            details = {"filename": upload.filename, "error": None}
            return {"status": "reading", "conversation_id": conversation_id, "details": details}
        case words.DatasetReady():
            return _ready(event.table, other_ids=event.others)
        case words.TableRenamed():
            return _ready(event.table)
        case words.DatasetKept(lineage=lineage, snapshot=snapshot):
            kind = {"entry_type": "materialized" if snapshot else "derived", "durable": False}
            origin = {"conversation_id": lineage.thread_id, "sources": lineage.sources}
            return _ready(event.table, lineage=lineage, snapshot=snapshot) | kind | origin
        case words.DatasetFailed():
            return {"status": "failed", "details": {"error": event.message}}
    return {}


def _ready(table: Table, **details: object) -> Json:
    return {"status": "ready", "name": table.name, "columns": table.columns, "details": {"table": table, **details}}
