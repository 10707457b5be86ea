from typing import Annotated

from fastapi import APIRouter, Query

from treadle_contracts.downloads import ReadRows, RowPage
from treadle_contracts.problems import not_found
from treadle_contracts.threads import THREAD_ID
from treadle_gateway.http.caller import Caller, Limit, reads

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

RowCursor = Annotated[str | None, Query(max_length=40, description="A `next_cursor`, or a number of rows to skip.")]


@router.get("/{id}/rows")
async def list_rows(
    id: str, caller: Annotated[Caller, reads("datasets.read")], cursor: RowCursor = None, limit: Limit = 100
) -> RowPage:
    """In their stored order. A page of large rows has fewer than `limit`."""
    if not THREAD_ID.fullmatch(id):
        raise not_found("dataset")
    question = ReadRows(principal=caller.principal, dataset_id=id, cursor=cursor, limit=limit)
    return await caller.gateway.service.ask(question)
