from typing import Annotated

from fastapi import APIRouter, Query, Response

from treadle_contracts.api import Created
from treadle_contracts.catalog import Entry, EntryDetails, EntryLineage, GetEntry, ListEntries, Order, TraceLineage
from treadle_contracts.entries import EntryCommand, EntryType, RemoveEntry, RetainEntry, ShareEntry
from treadle_contracts.problems import Refused, not_found
from treadle_contracts.threads import THREAD_ID
from treadle_contracts.values import Page, storable
from treadle_gateway.catalog.finding import visible
from treadle_gateway.http.caller import Caller, Limit, changes, reads

router = APIRouter(prefix="/v1/catalog", tags=["catalog"])
Reader = Annotated[Caller, reads("catalog.read")]
Writer = Annotated[Caller, changes("catalog.write")]

_STORED: dict[int | str, dict[str, object]] = {202: {"model": Created, "description": "Stored, and not yet done"}}


@router.get("")
async def list_entries(
    caller: Reader,
    q: Annotated[str | None, Query(max_length=2000, description="Search by meaning. It gives one page.")] = None,
    type: EntryType | None = None,
    order: Order = "temperature",
    cursor: Annotated[int, Query(ge=0, le=10**7, description="The `next_cursor` of the page before.")] = 0,
    limit: Limit = 100,
) -> Page[Entry]:
    """The caller's own entries and those shared with the tenant: hottest first, or newest."""
    text = storable(q or "").strip()
    question = ListEntries(
        principal=caller.principal, text=text, entry_type=type, order=order, cursor=0 if text else cursor, limit=limit
    )
    return await caller.gateway.service.ask(question)


@router.get("/{id}")
async def get_entry(id: str, caller: Reader) -> EntryDetails:
    return await visible(caller, "entry", id, GetEntry(principal=caller.principal, id=id))


@router.get("/{id}/lineage")
async def get_lineage(id: str, caller: Reader) -> EntryLineage:
    """What it was made from and what was made from it, as far as the caller can see."""
    if not THREAD_ID.fullmatch(id):
        raise not_found("entry")
    return await caller.gateway.service.ask(TraceLineage(principal=caller.principal, id=id))


@router.post("/{id}/share", responses=_STORED)
async def share_entry(id: str, caller: Writer, response: Response) -> EntryDetails | Created:
    """Lets everyone in the tenant find and read it."""
    return await _change(caller, id, ShareEntry(shared=True), response)


@router.post("/{id}/unshare", responses=_STORED)
async def unshare_entry(id: str, caller: Writer, response: Response) -> EntryDetails | Created:
    return await _change(caller, id, ShareEntry(shared=False), response)


@router.post("/{id}/keep", responses=_STORED)
async def keep_entry(id: str, caller: Writer, response: Response) -> EntryDetails | Created:
    """Makes it durable, so that no clean-up removes it."""
    return await _change(caller, id, RetainEntry(), response)


@router.delete("/{id}", status_code=204, responses={202: {"description": "Stored, and not yet done"}})
async def delete_entry(id: str, caller: Writer) -> Response:
    """A conversation that has the table attached can still read it."""
    if not await _send(caller, id, RemoveEntry()):
        return Response(status_code=202)
    await caller.gateway.service.ask(GetEntry(principal=caller.principal, id=id))  # So that no next turn is told of it.
    return Response(status_code=204)


async def _change(caller: Caller, id: str, command: EntryCommand, response: Response) -> EntryDetails | Created:
    if await _send(caller, id, command):
        return await get_entry(id, caller)
    response.status_code = 202
    return Created(id=id)


async def _send(caller: Caller, id: str, command: EntryCommand) -> int | None:
    try:
        thread = await caller.thread(id, "file" if id.startswith("file_") else "dataset")
    except Refused:
        entry = await get_entry(id, caller)
        if entry.entry_type == "document":
            raise Refused(409, "in_corpus", "A document is shared and deleted through its corpus.") from None
        raise Refused(403, "not_owner", f"Only its owner, {entry.owner}, can change this entry.") from None
    return await caller.gateway.commands.send(caller.command(thread, "entry", command))
