"""What has been said, as the turn engine's projections hold it."""

from fastapi import APIRouter

from treadle_contracts.conversations.views import ListMessages, Message
from treadle_contracts.values import Page
from treadle_gateway.conversations.routes import Reader
from treadle_gateway.http.caller import Cursor, Limit

router = APIRouter(prefix="/v1/conversations", tags=["conversations"])


@router.get("/{id}/messages")
async def list_messages(id: str, caller: Reader, cursor: Cursor = 0, limit: Limit = 100) -> Page[Message]:
    """Oldest first."""
    await caller.thread(id, "conversation")
    query = ListMessages(principal=caller.principal, conversation_id=id, cursor=cursor, limit=limit)
    return await caller.gateway.service.ask(query)
