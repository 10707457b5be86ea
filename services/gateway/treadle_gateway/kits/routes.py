from typing import Annotated, Any

from fastapi import APIRouter, Response

from treadle_contracts import kits
from treadle_contracts.api import Created
from treadle_contracts.kits import Kit, KitChanges, ListKits, NewKit, NewMember
from treadle_contracts.problems import not_found
from treadle_contracts.threads import Thread
from treadle_contracts.values import Page, Tagged
from treadle_gateway.http.caller import Caller, Cursor, Limit, changes, reads

router = APIRouter(prefix="/v1/kits", tags=["kits"])
Reader = Annotated[Caller, reads("datasets.read")]
Writer = Annotated[Caller, changes("datasets.write")]

_UNDECIDED: dict[int | str, Any] = {202: {"model": Created, "description": "Stored, and not yet decided"}}


@router.post("", status_code=201, responses=_UNDECIDED)
async def create_kit(body: NewKit, caller: Writer, response: Response) -> Kit | Created:
    """It is pinned."""
    creation = kits.CreateKit(name=body.name, members=body.members)
    return await _change(caller, caller.new_thread("kit"), creation, response)


@router.get("")
async def list_kits(caller: Reader, cursor: Cursor = 0, limit: Limit = 100) -> Page[Kit]:
    """The caller's own, the hottest first."""
    return await caller.gateway.service.ask(ListKits(principal=caller.principal, cursor=cursor, limit=limit))


@router.get("/{id}")
async def get_kit(id: str, caller: Reader) -> Kit:
    return await _look_up(caller, await caller.thread(id, "kit"))


@router.patch("/{id}", responses=_UNDECIDED)
async def change_kit(id: str, body: KitChanges, caller: Writer, response: Response) -> Kit | Created:
    return await _change(caller, await caller.thread(id, "kit"), kits.ChangeKit(changes=body), response)


@router.post("/{id}/members", responses=_UNDECIDED)
async def add_to_kit(id: str, body: NewMember, caller: Writer, response: Response) -> Kit | Created:
    return await _change(caller, await caller.thread(id, "kit"), kits.AddToKit(members=(body,)), response)


@router.delete("/{id}/members/{dataset_id}", responses=_UNDECIDED)
async def remove_from_kit(id: str, dataset_id: str, caller: Writer, response: Response) -> Kit | Created:
    """No dream puts it back."""
    return await _change(caller, await caller.thread(id, "kit"), kits.RemoveFromKit(dataset_id=dataset_id), response)


@router.delete("/{id}", status_code=204, responses={202: {"description": "Stored, and not yet decided"}})
async def delete_kit(id: str, caller: Writer, response: Response) -> None:
    """Its datasets stay, and no dream finds it again."""
    deletion = caller.command(await caller.thread(id, "kit"), "delete_kit", kits.DeleteKit())
    if not await caller.gateway.commands.send(deletion):
        response.status_code = 202


async def _change(caller: Caller, thread: Thread, body: Tagged, response: Response) -> Kit | Created:
    if await caller.gateway.commands.send(caller.command(thread, body.type, body)):
        return await _look_up(caller, thread)
    response.status_code = 202
    return Created(id=thread.id)


async def _look_up(caller: Caller, thread: Thread) -> Kit:
    if found := (await caller.gateway.service.ask(ListKits(principal=caller.principal, id=thread.id))).items:
        return found[0]
    raise not_found("kit")
