from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query

from treadle_contracts.agents import Name
from treadle_contracts.problems import Refused
from treadle_contracts.spend import BudgetStatus, GetBudgets, GetUsage, UsageGroup, UsageTotal
from treadle_contracts.values import Page
from treadle_gateway.http.caller import Caller, Cursor, Limit, reads

router = APIRouter(prefix="/v1", tags=["spend"])
Reader = Annotated[Caller, reads("usage.read")]


@router.get("/usage")
async def get_usage(
    caller: Reader,
    group_by: Annotated[tuple[UsageGroup, ...], Query(description="Repeat it to group by several.")] = (),
    since: Annotated[date | None, Query(description="The first day to count, in UTC.")] = None,
    until: Annotated[date | None, Query(description="The last day to count, in UTC.")] = None,
    cursor: Cursor = 0,
    limit: Limit = 100,
) -> Page[UsageTotal]:
    """The caller's own usage, or for an admin the tenant's. Grouped by tenant, the system admin sees every tenant's."""
    if since and until and since > until:
        raise Refused(422, "invalid_request", f"since ({since}) is after until ({until}). Swap them.")
    may = caller.principal.capabilities
    everyone = "tenant" in group_by and "admin.system" in may
    query = GetUsage(
        principal=caller.principal,
        of="platform" if everyone else "tenant" if "usage.read_tenant" in may else "user",
        group_by=group_by,
        since=since,
        until=until,
        cursor=cursor,
        limit=limit,
    )
    return await caller.gateway.service.ask(query)


@router.get("/budgets")
async def get_budgets(caller: Reader, agent: Name | None = None) -> Page[BudgetStatus]:
    """The budgets that the caller's next turn would be under, with the default agent or the one named."""
    return await caller.gateway.service.ask(GetBudgets(principal=caller.principal, agent=agent))
