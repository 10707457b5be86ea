from typing import Annotated

from fastapi import APIRouter, Query, Response

from treadle_contracts.primitives import views
from treadle_contracts.primitives.definitions import PrimitiveSummary
from treadle_contracts.primitives.events import RetirePrimitive, primitive_thread
from treadle_contracts.values import Page, storable
from treadle_gateway.http.caller import Caller, Cursor, Limit, changes, reads

router = APIRouter(prefix="/v1", tags=["primitives"])
Reader = Annotated[Caller, reads("tools.read")]
Search = Annotated[str, Query(max_length=2000, description="What the tool should do.")]


@router.get("/primitives")
async def list_primitives(
    caller: Reader, q: Search = "", cursor: Cursor = 0, limit: Limit = 100
) -> Page[PrimitiveSummary]:
    """The tenant's, newest first. With `q`, one page of those in use, the nearest in meaning first."""
    service, principal = caller.gateway.service, caller.principal
    if text := storable(q).strip():
        return await service.ask(views.FindPrimitives(principal=principal, text=text, limit=limit))
    return await service.ask(views.ListPrimitives(principal=principal, cursor=cursor, limit=limit))


@router.get("/primitives/{name}")
async def get_primitive(name: str, caller: Reader) -> views.Primitive:
    return await caller.gateway.service.ask(views.GetPrimitive(principal=caller.principal, primitive=name))


@router.post(
    "/primitives/{name}/retire", status_code=204, responses={202: {"description": "Stored, and not yet decided"}}
)
async def retire_primitive(
    name: str,
    caller: Annotated[Caller, changes("tools.register")],
    response: Response,
    body: views.Retirement | None = None,
) -> None:
    await get_primitive(name, caller)
    thread, command = (
        primitive_thread(caller.principal.tenant, name),
        RetirePrimitive(version=body.version if body else None),
    )
    if not await caller.gateway.commands.send(caller.command(thread, "retire", command)):
        response.status_code = 202


@router.get("/tool-candidates/{id}")
async def get_tool_candidate(id: str, caller: Reader) -> views.CandidateView:
    """For its author, and for those who may register it."""
    return await caller.gateway.service.ask(views.GetCandidate(principal=caller.principal, id=id))
