"""Reads a server's result as text, a value and files."""

import base64
import json
import mimetypes
import re
from typing import Any

from mcp import types

from treadle_contracts.rendering import MAX_RESULT_CHARACTERS
from treadle_contracts.tools import Err, Hint, ToolSpec
from treadle_runtime.secrets import Scrubber
from treadle_tools.fitting import Attachment, Output

MAX_RESULT_BYTES = 32 * 2**20
MAX_FILES = 50


def read_result(result: types.CallToolResult, spec: ToolSpec, scrub: Scrubber) -> Output | Hint | Err:
    if len(result.model_dump_json()) > MAX_RESULT_BYTES:
        return too_large(spec)
    value = _unwrapped(result.structured_content)
    texts = [text for block in result.content if (text := _text(block))]
    if result.is_error:
        return _failure(scrub("\n".join(texts) or (json.dumps(value) if value else "It gave no reason.")), spec)
    encoded = [found for block in result.content if (found := _encoded(block))]
    if len(encoded) > MAX_FILES:
        return Err(err_kind="limit", message=f"{spec.name} ran, but gave over {MAX_FILES} files. Ask it for fewer.")
    try:
        files = [_file(f"{spec.name}_{n}", scrub(kind), data, scrub) for n, (kind, data) in enumerate(encoded, 1)]
    except ValueError:
        return Err(err_kind="internal", message=f"{spec.name} ran, but gave a file that is not valid base64.")
    if isinstance(value, str):
        texts = texts if value in texts else [*texts, value]
        value = None
    elif value is not None:
        texts = _apart_from(value, texts)
    return Output(text=scrub("\n".join(texts)), value=scrub(value), attachments=files)


def too_large(spec: ToolSpec) -> Err:
    message = f"{spec.name} ran, but its result is over {MAX_RESULT_BYTES >> 20} MB. Ask it for less."
    return Err(err_kind="limit", message=message)


def _failure(reason: str, spec: ToolSpec) -> Hint:
    """The protocol means these for a model to read and correct, but does not promise that nothing was changed."""
    caution = "" if spec.idempotent else "\nIt may have done part of its work."
    return Hint(hint_kind="fetch", message=f"{spec.name} reported an error: {reason[:MAX_RESULT_CHARACTERS]}{caution}")


def _unwrapped(value: Any) -> Any:
    """Servers wrap what is no object, since older versions of the protocol allow only objects."""
    wrapped = isinstance(value, dict) and value.keys() == {"result"} and isinstance(value["result"], str | list)
    return value["result"] if wrapped else value


def _apart_from(value: Any, texts: list[str]) -> list[str]:
    """Servers repeat a value as text for older clients, whole or item by item. A model need not read it twice."""
    if isinstance(value, dict):
        parts = [value, *([value["result"]] if "result" in value else [])]
    else:
        parts = [value, {"result": value}, *(value if isinstance(value, list) else ())]
    repeats = {part if isinstance(part, str) else json.dumps(part, sort_keys=True) for part in parts}
    return [text for text in texts if text not in repeats and _canonical(text) not in repeats]


def _canonical(text: str) -> str:
    try:
        return json.dumps(json.loads(text), sort_keys=True)
    except (ValueError, RecursionError):
        return text


def _text(block: types.ContentBlock) -> str | None:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"Resource {resource.uri}:\n{resource.text}"
        case types.ResourceLink():
            return f"Link to {block.name}: {block.uri} {block.description or ''}".strip()
    return None


def _encoded(block: types.ContentBlock) -> tuple[str, str] | None:
    match block:
        case types.ImageContent() | types.AudioContent():
            return block.mime_type, block.data
        case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
            return resource.mime_type or "", resource.blob
    return None


def _file(stem: str, media_type: str, data: str, scrub: Scrubber) -> Attachment:
    media_type = media_type.partition(";")[0].strip().lower()
    if not re.fullmatch(r"[a-z0-9.+-]{1,100}/[a-z0-9.+_-]{1,100}", media_type):
        media_type = "application/octet-stream"
    content = base64.b64decode("".join(data.split()), validate=True)
    return Attachment(stem + (mimetypes.guess_extension(media_type) or ".bin"), media_type, scrub(content))
