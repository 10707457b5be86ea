from typing import Annotated

from fastapi import APIRouter

from treadle_contracts.agent_views import AgentSummary, AgentView, GetAgent, ListAgents
from treadle_contracts.values import Page
from treadle_gateway.http.caller import Caller, reads

router = APIRouter(prefix="/v1/agents", tags=["agents"])


@router.get("")
async def list_agents(caller: Annotated[Caller, reads("agents.read")]) -> Page[AgentSummary]:
    return await caller.gateway.service.ask(ListAgents(principal=caller.principal))


@router.get("/{name}")
async def get_agent(name: str, caller: Annotated[Caller, reads("agents.read")]) -> AgentView:
    return await caller.gateway.service.ask(GetAgent(principal=caller.principal, agent=name))
