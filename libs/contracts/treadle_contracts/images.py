"""Images as they enter with a message: their limits, and what their bytes say they are."""

import base64
import re

from treadle_contracts.models import Image, ImageType
from treadle_contracts.problems import Refused
from treadle_contracts.queries import Query

MAX_IMAGES = 8
MAX_IMAGE_BYTES = 5 * 2**20
MAX_TOTAL_BYTES = 16 * 2**20

_DATA_URL = re.compile(r"data:[^,]{0,200};base64,")
_SIGNATURES: dict[ImageType, bytes] = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}


class GetImage(Query[Image]):
    """Refused unless a message of the conversation has it."""

    service = "turns"
    name = "get_image"

    conversation_id: str
    sha256: str


def decode_images(encoded: tuple[str, ...]) -> list[tuple[ImageType, bytes]]:
    """From base64 or data URLs. The type that a data URL claims is ignored."""
    images = [_decode(text, f"images[{place}]") for place, text in enumerate(encoded)]
    if sum(len(data) for _, data in images) > MAX_TOTAL_BYTES:
        raise Refused(413, "too_large", f"The images are over {MAX_TOTAL_BYTES:,} bytes in all. Send fewer at once.")
    return images


def _decode(text: str, name: str) -> tuple[ImageType, bytes]:
    opening = _DATA_URL.match(text)
    try:
        data = base64.b64decode("".join(text[opening.end() if opening else 0 :].split()), validate=True)
    except ValueError:
        detail = f"{name} is neither base64 nor a base64 data URL. Send the image itself: links are not fetched."
        raise Refused(422, "invalid_image", detail) from None
    if len(data) > MAX_IMAGE_BYTES:
        raise Refused(413, "too_large", f"{name} is over the limit of {MAX_IMAGE_BYTES:,} bytes. Scale it down.")
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return media_type, data
    raise Refused(422, "invalid_image", f"{name} is not a PNG, JPEG, GIF or WebP image. Convert it to one.")
