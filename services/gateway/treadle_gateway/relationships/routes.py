from typing import Annotated

from fastapi import APIRouter

from treadle_contracts.relationships import ListRelationships, Relationship
from treadle_contracts.values import Page, storable
from treadle_gateway.http.caller import Caller, Cursor, Limit, reads

router = APIRouter(tags=["datasets"])


@router.get("/v1/datasets/{id}/relationships")
async def list_relationships(
    id: str, caller: Annotated[Caller, reads("datasets.read")], cursor: Cursor = 0, limit: Limit = 100
) -> Page[Relationship]:
    """To the datasets that the caller can see, the weightiest first."""
    query = ListRelationships(principal=caller.principal, dataset_id=storable(id), cursor=cursor, limit=limit)
    return await caller.gateway.service.ask(query)
