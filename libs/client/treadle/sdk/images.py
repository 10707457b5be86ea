"""Images, as a message carries them."""

import base64
import os
from collections.abc import Sequence
from pathlib import Path

from treadle.sdk.errors import failure
from treadle_contracts.images import MAX_IMAGE_BYTES

ImageSource = bytes | str | os.PathLike[str]
"""An image's bytes, or the path of its file."""


def encode_images(images: Sequence[ImageSource]) -> list[str]:
    return [base64.b64encode(image if isinstance(image, bytes) else _read(Path(image))).decode() for image in images]


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_IMAGE_BYTES + 1)
    if len(content) > MAX_IMAGE_BYTES:
        raise failure(413, "too_large", f"{path} is over the limit of {MAX_IMAGE_BYTES:,} bytes. Scale it down.")
    return content
