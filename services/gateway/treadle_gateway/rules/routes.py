from typing import Annotated, Any

from fastapi import APIRouter, Response

from treadle_contracts.problems import not_found
from treadle_contracts.rules import ListRules, OptOutOfRule, Rule, RuleStatus, VetoRule
from treadle_contracts.threads import THREAD_ID, Thread
from treadle_contracts.values import Page, Tagged
from treadle_gateway.http.caller import Caller, Cursor, Limit, changes, reads

router = APIRouter(prefix="/v1/rules", tags=["rules"])
Reader = Annotated[Caller, reads("rules.read")]
Writer = Annotated[Caller, changes("rules.write")]

_UNDECIDED: dict[int | str, Any] = {202: {"model": Rule, "description": "Stored, and not yet decided"}}


@router.get("")
async def list_rules(
    caller: Reader, status: RuleStatus | None = None, cursor: Cursor = 0, limit: Limit = 100
) -> Page[Rule]:
    """The caller's own, their region's and the tenant's. An admin sees every region's."""
    question = ListRules(principal=caller.principal, status=status, cursor=cursor, limit=limit)
    return await caller.gateway.service.ask(question)


@router.get("/{id}")
async def get_rule(id: str, caller: Reader) -> Rule:
    question = ListRules(principal=caller.principal, id=id)
    if THREAD_ID.fullmatch(id) and (found := (await caller.gateway.service.ask(question)).items):
        return found[0]
    raise not_found("rule")


@router.post("/{id}/veto", responses=_UNDECIDED)
async def veto_rule(id: str, caller: Writer, response: Response) -> Rule:
    """It is never proposed again. A region's or the tenant's also needs `rules.admin`."""
    return await _change(id, caller, "veto", VetoRule(), response)


@router.post("/{id}/opt-out", responses=_UNDECIDED)
async def opt_out_of_rule(id: str, caller: Writer, response: Response) -> Rule:
    """It no longer applies to the caller, and still does to others."""
    return await _change(id, caller, "opt_out", OptOutOfRule(), response)


async def _change(id: str, caller: Caller, noun: str, body: Tagged, response: Response) -> Rule:
    thread = Thread(tenant=caller.principal.tenant, id=(await get_rule(id, caller)).id)
    if not await caller.gateway.commands.send(caller.command(thread, noun, body)):
        response.status_code = 202
    return await get_rule(id, caller)
