from typing import Annotated

from fastapi import APIRouter, Response

from treadle_contracts.api import Created
from treadle_contracts.dreams import Dream, ListDreams, StartDream, dream_thread
from treadle_contracts.problems import not_found
from treadle_contracts.values import Page, storable
from treadle_gateway.http.caller import Caller, Cursor, Limit, changes, reads

router = APIRouter(prefix="/v1/dreams", tags=["dreams"])
Reader = Annotated[Caller, reads("dreams.read")]


@router.post("", status_code=201, responses={202: {"model": Created, "description": "Stored, and not yet decided"}})
async def start_dream(caller: Annotated[Caller, changes("dreams.run")], response: Response) -> Created:
    """The answer is 409 while the tenant has another under way."""
    command = caller.command(dream_thread(caller.principal.tenant), "dream", StartDream())
    if not await caller.gateway.commands.send(command):
        response.status_code = 202
    return Created(id=command.id)


@router.get("")
async def list_dreams(caller: Reader, cursor: Cursor = 0, limit: Limit = 100) -> Page[Dream]:
    """The tenant's, newest first."""
    return await caller.gateway.service.ask(ListDreams(principal=caller.principal, cursor=cursor, limit=limit))


@router.get("/{id}")
async def get_dream(id: str, caller: Reader) -> Dream:
    if found := (await caller.gateway.service.ask(ListDreams(principal=caller.principal, id=storable(id)))).items:
        return found[0]
    raise not_found("dream")
