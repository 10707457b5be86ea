"""Erasing a corpus or a document, and waiting until nothing is left of it in the log."""

import asyncio
from contextlib import aclosing, suppress
from typing import Any

from fastapi import APIRouter, Response

from treadle_contracts.corpora import CorpusCommit, CorpusErased, EraseCorpus
from treadle_contracts.documents import DocumentAdded, DocumentCommit, DocumentErased, EraseDocument, ErrandDone
from treadle_contracts.problems import not_found
from treadle_contracts.threads import Commit, Input, Thread
from treadle_gateway.corpora.routes import Writer
from treadle_gateway.gateway import Gateway
from treadle_gateway.threads.viewer import Viewer

router = APIRouter(prefix="/v1/corpora", tags=["corpora"])

PATIENCE_SECONDS = 10
_UNFINISHED: dict[int | str, Any] = {202: {"description": "Stored, and not yet purged"}}


@router.delete("/{id}", status_code=204, responses=_UNFINISHED)
async def erase_corpus(id: str, caller: Writer) -> Response:
    """With its documents. After a 202, repeat the request with the same `Idempotency-Key` to go on waiting."""
    command = caller.command(Thread(tenant=caller.principal.tenant, id=id), "erase", EraseCorpus())
    await caller.gateway.ownership.find(caller.principal, id, "corpus", or_erased_by=command.id)
    return await _erase(caller.gateway, command)


@router.delete("/{id}/documents/{document_id}", status_code=204, responses=_UNFINISHED)
async def erase_document(id: str, document_id: str, caller: Writer) -> Response:
    command = caller.command(Thread(tenant=caller.principal.tenant, id=document_id), "erase", EraseDocument())
    thread = await caller.gateway.ownership.find(caller.principal, document_id, "document", or_erased_by=command.id)
    first = await caller.gateway.service.log.next(thread, DocumentCommit)
    if first and isinstance(added := first.commit.events[0].data, DocumentAdded) and added.corpus_id != id:
        raise not_found("document")
    return await _erase(caller.gateway, command)


async def _erase(gateway: Gateway, command: Input[Any]) -> Response:
    if await gateway.commands.send(command):
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                if await _purged(gateway, command.thread):
                    return Response(status_code=204)
    return Response(status_code=202)


async def _purged(gateway: Gateway, thread: Thread) -> bool:
    """False if the gateway stops first."""
    tombstone, documents = None, list[Thread]()
    commit_type: Any = CorpusCommit if thread.kind == "corpus" else DocumentCommit
    async with aclosing(Viewer(gateway.service, gateway.feed, thread, commit_type).follow()) as items:
        async for item in items:
            for event in item.events if isinstance(item, Commit) else ():
                match event.data:
                    case CorpusErased(document_ids=ids):
                        tombstone, documents = event.sequence, [Thread(tenant=thread.tenant, id=id) for id in ids]
                    case DocumentErased():
                        tombstone = event.sequence
                    case ErrandDone(effect=effect) if effect == tombstone:
                        return all([await _purged(gateway, document) for document in documents])
    return False
