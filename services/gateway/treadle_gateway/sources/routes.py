from typing import Annotated, Any

from fastapi import APIRouter, Response

from treadle_contracts.api import CallPending, Created, ToolCall
from treadle_contracts.corpora import ListCorpora
from treadle_contracts.problems import Refused
from treadle_contracts.sources.definitions import NewSource
from treadle_contracts.sources.events import ChangeSource, Compiled, DeleteSource, RegisterSource, source_thread
from treadle_contracts.sources.views import CompileSource, GetSource, ListSources, Refresh, Source, SourceSummary
from treadle_contracts.tools import ToolResult
from treadle_contracts.values import Page
from treadle_gateway.http.caller import Caller, Cursor, Limit, changes, reads
from treadle_gateway.tools.routes import call_tool

router = APIRouter(prefix="/v1", tags=["sources"])
Reader = Annotated[Caller, reads("sources.read")]
Writer = Annotated[Caller, changes("sources.write")]

_UNDECIDED: dict[int | str, Any] = {202: {"model": Created, "description": "Stored, and not yet decided"}}


@router.post("/sources", status_code=201, responses=_UNDECIDED)
async def register_source(body: NewSource, caller: Writer, response: Response) -> Source | Created:
    return await _define(caller, "register", RegisterSource(source=await _compiled(caller, body)), response)


@router.get("/sources")
async def list_sources(caller: Reader, cursor: Cursor = 0, limit: Limit = 100) -> Page[SourceSummary]:
    """The tenant's, newest first."""
    return await caller.gateway.service.ask(ListSources(principal=caller.principal, cursor=cursor, limit=limit))


@router.get("/sources/{name}")
async def get_source(name: str, caller: Reader) -> Source:
    return await caller.gateway.service.ask(GetSource(principal=caller.principal, source=name))


@router.put("/sources/{name}", responses=_UNDECIDED)
async def change_source(name: str, body: NewSource, caller: Writer, response: Response) -> Source | Created:
    """Replaces the whole definition."""
    await get_source(name, caller)
    if body.name != name:
        raise Refused(422, "invalid_source", "A source keeps its name. Register the new one, and delete the old.")
    return await _define(caller, "change", ChangeSource(source=await _compiled(caller, body)), response)


@router.delete("/sources/{name}", status_code=204, responses={202: {"description": "Stored, and not yet decided"}})
async def delete_source(name: str, caller: Writer, response: Response) -> None:
    """Its snapshots stay."""
    deletion = caller.command(source_thread(caller.principal.tenant, name), "delete", DeleteSource())
    if not await caller.gateway.commands.send(deletion):
        response.status_code = 202


@router.post("/datasets/{id}/refresh", responses={202: {"model": CallPending, "description": "Still running"}})
async def refresh_dataset(
    id: str, caller: Annotated[Caller, changes("tools.call")], response: Response, body: Refresh | None = None
) -> ToolResult | CallPending:
    """Calls `refresh_snapshot`, under the same approvals and limits as any tool call."""
    await caller.thread(id, "dataset")
    call = ToolCall(arguments={"table": id}, conversation_id=body.conversation_id if body else None)
    return await call_tool("refresh_snapshot", call, caller, response)


async def _compiled(caller: Caller, body: NewSource) -> Compiled:
    service = caller.gateway.service
    if body.documentation:
        corpora = await service.ask(ListCorpora(principal=caller.principal, id=body.documentation))
        if not any(corpus.shared for corpus in corpora.items):
            raise Refused(422, "invalid_source", "documentation names no shared corpus. Check the id, and share it.")
    draft = await service.blobs.put(caller.principal.tenant, body.model_dump_json(exclude_unset=True).encode())
    return await service.ask(CompileSource(principal=caller.principal, draft=draft))


async def _define(
    caller: Caller, noun: str, body: RegisterSource | ChangeSource, response: Response
) -> Source | Created:
    name = body.source.definition.name
    thread = source_thread(caller.principal.tenant, name)
    if await caller.gateway.commands.send(caller.command(thread, noun, body)):
        return await get_source(name, caller)
    response.status_code = 202
    return Created(id=thread.id)
