"""The images of messages: storing them as blobs, and serving them back."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Response

from treadle_contracts.api import NewMessage
from treadle_contracts.images import GetImage, decode_images
from treadle_contracts.models import Image
from treadle_gateway.http.caller import Caller, reads
from treadle_gateway.http.limits import too_large

router = APIRouter(prefix="/v1/conversations", tags=["conversations"])


async def store_images(caller: Caller, message: NewMessage) -> tuple[Image, ...]:
    service, tenant = caller.gateway.service, caller.principal.tenant
    if len(message.text.encode()) > service.settings.max_body_bytes:  # The route's extra room is only for images.
        raise too_large(service.settings.max_body_bytes, "max_body_bytes")
    decoded = await asyncio.to_thread(decode_images, message.images) if message.images else []
    return tuple([Image(media_type=kind, blob=await service.blobs.put(tenant, data)) for kind, data in decoded])


@router.get("/{id}/images/{sha256}", response_class=Response, responses={200: {"content": {"image/*": {}}}})
async def get_image(id: str, sha256: str, caller: Annotated[Caller, reads("conversations.read")]) -> Response:
    """An image that was sent in this conversation, by the hash of its blob."""
    service, thread = caller.gateway.service, await caller.thread(id, "conversation")
    image = await service.ask(GetImage(principal=caller.principal, conversation_id=id, sha256=sha256[:100]))
    # No cache may keep it, since its conversation can be erased.
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(await service.blobs.get(thread.tenant, image.blob), media_type=image.media_type, headers=headers)
