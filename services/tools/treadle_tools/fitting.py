"""Makes an `Ok` of bounded size from whatever a tool that others wrote has returned. What is cut is kept whole."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic_core import to_json

from treadle_contracts.cards.files import FileDownload
from treadle_contracts.files import StoredFile
from treadle_contracts.rendering import MAX_PROSE_CHARACTERS
from treadle_contracts.tools import Ok, ToolWarning
from treadle_contracts.values import storable
from treadle_runtime.tools import ToolContext
from treadle_tools.results import result_of_rows
from treadle_tools.sql.selector import Selector

MAX_DATA_BYTES = 256 * 2**10


class Attachment(NamedTuple):
    filename: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Output:
    text: str = ""
    value: Any = None
    """Plain JSON. A list of objects is rows."""
    attachments: Sequence[Attachment] = ()


async def fit(output: Output, name: str, selector: Selector, context: ToolContext) -> Ok:
    text, value, attachments = output.text, output.value, list(output.attachments)
    result = Ok()
    if isinstance(value, list) and all(isinstance(row, dict) for row in value):
        result = await result_of_rows(selector, value, name, context)
    elif len(encoded := await asyncio.to_thread(lambda: to_json(storable(value)))) > MAX_DATA_BYTES:
        attachments.append(Attachment(f"{name}.json", "application/json", encoded))
        context.warnings.append(_cut(f"{name}.json"))
        text = "\n".join(filter(None, [text, encoded[: MAX_PROSE_CHARACTERS // 2].decode(errors="ignore")]))
    elif value is not None:
        result = Ok(data=value if isinstance(value, dict) else {"result": value})
    if len(text) > MAX_PROSE_CHARACTERS:
        attachments.append(Attachment(f"{name}.txt", "text/plain", storable(text).encode()))
        context.warnings.append(_cut(f"{name}.txt"))

    files = [await _keep(attachment, selector, context) for attachment in attachments]
    notes = [f"The user was given the file {file.filename} ({file.media_type}, id {file.id})." for file in files]
    text = "\n".join(filter(None, [*notes, text]))[: MAX_PROSE_CHARACTERS + sum(len(note) + 1 for note in notes)]
    return result.model_copy(update={"text": text, "cards": tuple(FileDownload.of(file).card() for file in files)})


def _cut(filename: str) -> ToolWarning:
    return ToolWarning(code="truncated", message=f"This is the start of a long result. {filename} holds all of it.")


async def _keep(attachment: Attachment, selector: Selector, context: ToolContext) -> StoredFile:
    async with selector.catalog.disk.scratch() as folder:
        await asyncio.to_thread((folder / "content").write_bytes, attachment.content)
        return await selector.catalog.keep_file(folder / "content", attachment.filename, attachment.media_type, context)
