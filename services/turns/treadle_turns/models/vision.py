"""Images in a request. Its body names each one's blob, and the bytes are put in only as it is sent."""

from collections.abc import Mapping

from treadle_contracts.models import ChatMessage, Image, ModelChoice, ModelRequest, UserMessage
from treadle_contracts.values import Json


def sees(model: ModelChoice) -> bool:
    """A constrained prompt is text alone."""
    return "vision" in model.capabilities and model.tool_calling == "native"


def images_of(request: ModelRequest) -> list[Image]:
    messages = request.messages if sees(request.model) else ()
    return [image for message in messages if message.role == "user" for image in message.images]


def with_note(message: ChatMessage) -> ChatMessage:
    """For a model that cannot see, such as a fallback."""
    if message.role != "user" or not message.images:
        return message
    count = len(message.images)
    what = "an image" if count == 1 else f"{count} images"
    return UserMessage(text=f"{message.text}\n\n(The user attached {what}, which you cannot see.)")


def parts(message: UserMessage) -> list[Json]:
    return [{"type": "text", "text": message.text}, *(_part(_placeholder(image)) for image in message.images)]


def with_data(body: Json, data_urls: Mapping[Image, str]) -> Json:
    """Only image parts are looked at, so text that spells a placeholder stays text."""
    urls = {_placeholder(image): url for image, url in data_urls.items()}

    def filled(message: Json) -> Json:
        if message["role"] != "user" or isinstance(message["content"], str):
            return message
        text, *images = message["content"]
        return message | {"content": [text, *(_part(urls[image["image_url"]["url"]]) for image in images)]}

    return body | {"messages": [*map(filled, body["messages"])]}


def _placeholder(image: Image) -> str:
    return f"blob:{image.blob.sha256}"


def _part(url: str) -> Json:
    return {"type": "image_url", "image_url": {"url": url}}
