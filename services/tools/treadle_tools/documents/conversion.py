"""For workers: from a file to its passages."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from treadle_contracts.documents import Cause, DocumentError, DocumentFile, Passages
from treadle_contracts.values import storable
from treadle_tools.documents.blocks import Illegible
from treadle_tools.documents.chunking import passages_of

MAX_PASSAGES = 20_000
"""About 5,000 pages of prose."""


@dataclass(frozen=True)
class Converted:
    passages: Path
    count: int
    pages: int | None
    notes: tuple[str, ...]


def convert(file: Path, upload: DocumentFile) -> Converted | DocumentError:
    """`file` is alone in a folder, which takes the result."""
    from treadle_tools.documents.formats import read_blocks  # Only a worker may import the readers.

    notes: list[str] = []
    try:
        blocks, pages = read_blocks(file, upload, notes)
    except Illegible as illegible:
        return failure(upload, illegible.cause, str(illegible))
    passages = tuple(islice(passages_of(blocks), MAX_PASSAGES + 1))
    if not passages:
        return failure(upload, "empty", "it has no text. Check that the export finished.")
    if len(passages) > MAX_PASSAGES:
        advice = "Split it, or upload it as a dataset if it is a table."
        return failure(upload, "too_large", f"it has over {MAX_PASSAGES:,} passages. {advice}")
    (written := file.with_name("passages.json")).write_text(Passages(items=passages).model_dump_json(), "utf-8")
    return Converted(written, len(passages), pages, tuple(storable(notes)))


def failure(upload: DocumentFile, cause: Cause, why: str) -> DocumentError:
    return DocumentError(cause=cause, message=f"{upload.filename} cannot be read: {why}")
