from typing import Annotated

from fastapi import APIRouter, Response

from treadle_contracts.observations import Category, EraseObservation, ListObservations, Observation
from treadle_contracts.problems import not_found
from treadle_contracts.threads import Thread
from treadle_contracts.values import Page
from treadle_gateway.http.caller import Caller, Cursor, Limit, changes, reads

router = APIRouter(prefix="/v1/observations", tags=["observations"])
Reader = Annotated[Caller, reads("observations.read")]
Writer = Annotated[Caller, changes("observations.write")]


@router.get("")
async def list_observations(
    caller: Reader, category: Category | None = None, cursor: Cursor = 0, limit: Limit = 100
) -> Page[Observation]:
    """The caller's own, the last changed first."""
    question = ListObservations(principal=caller.principal, category=category, cursor=cursor, limit=limit)
    return await caller.gateway.service.ask(question)


@router.get("/{id}")
async def get_observation(id: str, caller: Reader) -> Observation:
    thread = await caller.thread(id, "observation")
    page = await caller.gateway.service.ask(ListObservations(principal=caller.principal, id=thread.id))
    if not page.items:
        raise not_found("observation")
    return page.items[0]


@router.delete("/{id}", status_code=204, responses={202: {"description": "Stored, and not yet decided"}})
async def delete_observation(id: str, caller: Writer, response: Response) -> None:
    """Its words are purged, and the events that it rested on never bring it back."""
    command = caller.command(Thread(tenant=caller.principal.tenant, id=id), "erase", EraseObservation())
    await caller.gateway.ownership.find(caller.principal, id, "observation", or_erased_by=command.id)
    if not await caller.gateway.commands.send(command):
        response.status_code = 202
