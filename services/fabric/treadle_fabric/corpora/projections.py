"""How the commits of corpora, documents and sources become rows. None of the three reads another's."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.corpora import CorpusCommit, CorpusCreated, CorpusErased, CorpusShared
from treadle_contracts.documents import (
    Contents,
    DocumentAdded,
    DocumentCommit,
    DocumentErased,
    DocumentFailed,
    DocumentRead,
    DocumentShared,
    Passages,
)
from treadle_contracts.sources.events import SourceCommit, SourceDefined, SourceDeleted
from treadle_fabric import index
from treadle_fabric.catalog.entries import change_entry, put_entry, remove_entry
from treadle_fabric.corpora.tables import CORPORA, DOCUMENTED_SOURCES, DOCUMENTS
from treadle_runtime.blobs import Blobs
from treadle_runtime.log import Entry


async def project_corpora(connection: AsyncConnection, entries: Sequence[Entry[CorpusCommit]]) -> None:
    for position, commit in entries:
        key, first = dict(commit.input.thread), commit.events[0]
        match first.data:
            case CorpusCreated(name=name, owner=owner):
                row = {"position": position, "created_at": first.at, "name": name, "owner": owner.user}
                await connection.execute(CORPORA.insert().values(key | row))
            case CorpusShared(shared=shared):
                await connection.execute(CORPORA.update().filter_by(**key).values(shared=shared))
            case CorpusErased():
                await connection.execute(CORPORA.delete().filter_by(**key))


async def project_documents(
    blobs: Blobs, connection: AsyncConnection, entries: Sequence[Entry[DocumentCommit]]
) -> None:
    for position, commit in entries:
        key, first = dict(commit.input.thread), commit.events[0]
        change = DOCUMENTS.update().filter_by(**key).returning(DOCUMENTS)
        match first.data:
            case DocumentAdded(corpus_id=corpus_id, owner=owner, file=file):
                named = {"corpus_id": corpus_id, "filename": file.filename, "owner": owner.user}
                added = DOCUMENTS.insert().values(**key, **named, position=position, created_at=first.at)
                await _catalog(connection, (await connection.execute(added.returning(DOCUMENTS))).one(), position)
            case DocumentRead(contents=contents):
                for document in await connection.execute(change.values(contents=contents)):
                    await index.put(connection, [await _item(blobs, document, contents)])
                    await _catalog(connection, document, position)
            case DocumentFailed(error=error):
                for document in await connection.execute(change.values(error=error)):
                    await _catalog(connection, document, position)
            case DocumentShared(shared=shared):
                await change_entry(connection, **key, position=position, shared=shared)
            case DocumentErased():
                for document in await connection.execute(DOCUMENTS.delete().filter_by(**key).returning(DOCUMENTS)):
                    await index.remove(connection, document.tenant, document.corpus_id, [document.id])
                await remove_entry(connection, **key, position=position, at=first.at)


async def project_sources(connection: AsyncConnection, entries: Sequence[Entry[SourceCommit]]) -> None:
    for _, commit in entries:
        key, event = dict(commit.input.thread), commit.events[0].data
        if isinstance(event, SourceDefined | SourceDeleted):
            await connection.execute(DOCUMENTED_SOURCES.delete().filter_by(**key))
        if isinstance(event, SourceDefined) and (source := event.source.definition).documentation:
            link = {"name": source.name, "corpus_id": source.documentation}
            await connection.execute(DOCUMENTED_SOURCES.insert().values(key | link))


async def _item(blobs: Blobs, document: Row[Any], contents: Contents) -> index.Item:
    """It has no audience of its own. Who may search it is its corpus's to say, so sharing changes one row."""
    passages = Passages.model_validate_json(await blobs.get(document.tenant, contents.passages)).items
    return index.Item(
        tenant=document.tenant,
        corpus=document.corpus_id,
        id=document.id,
        audience=None,
        passages=[index.Passage(each.text, each.model_dump(exclude={"text"}, exclude_none=True)) for each in passages],
        data={"filename": document.filename},
    )


async def _catalog(connection: AsyncConnection, document: Row[Any], position: int) -> None:
    await put_entry(
        connection,
        tenant=document.tenant,
        id=document.id,
        position=position,
        entry_type="document",
        name=document.filename,
        owner=document.owner,
        created_at=document.created_at,
        status="ready" if document.contents else "failed" if document.error else "reading",
        details={"corpus_id": document.corpus_id},
    )
