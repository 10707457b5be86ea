"""The images of a conversation, for a model and for its user."""

import asyncio
import base64
from collections.abc import Iterable

from treadle_contracts.conversations import ConversationEvent, ConversationInput
from treadle_contracts.images import GetImage
from treadle_contracts.models import Image
from treadle_contracts.problems import not_found
from treadle_contracts.threads import Thread
from treadle_runtime.blobs import Blobs
from treadle_runtime.host import Host
from treadle_turns.conversation.state import Conversation


async def load_images(blobs: Blobs, tenant: str, images: Iterable[Image]) -> dict[Image, str]:
    """Each as a data URL."""
    return {
        image: await asyncio.to_thread(_data_url, image, await blobs.get(tenant, image.blob)) for image in set(images)
    }


async def find_image(host: Host[Conversation, ConversationInput, ConversationEvent], query: GetImage) -> Image:
    conversation = await host.state(Thread(tenant=query.principal.tenant, id=query.conversation_id))
    if image := next((image for image in conversation.images if image.blob.sha256 == query.sha256), None):
        return image
    raise not_found("image")


def _data_url(image: Image, data: bytes) -> str:
    return f"data:{image.media_type};base64,{base64.b64encode(data).decode()}"
