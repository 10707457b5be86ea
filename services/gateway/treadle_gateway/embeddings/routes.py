from typing import Annotated

from fastapi import APIRouter

from treadle_contracts.embeddings import EmbeddingModel, ListEmbeddingModels
from treadle_contracts.values import Page
from treadle_gateway.http.caller import Caller, reads

router = APIRouter(prefix="/v1/embedding-models", tags=["search"])


@router.get("")
async def list_embedding_models(caller: Annotated[Caller, reads("admin.system")]) -> Page[EmbeddingModel]:
    """The model that serves searches, and then any that is to replace it. The counts are of every tenant's passages."""
    return await caller.gateway.service.ask(ListEmbeddingModels(principal=caller.principal))
