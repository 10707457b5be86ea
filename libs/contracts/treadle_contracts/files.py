"""A file that a tool made: an export, a chart, a trained model."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.effects import Done, Failed
from treadle_contracts.entries import EntryCommand, EntryEvent
from treadle_contracts.lineage import Lineage
from treadle_contracts.queries import Query
from treadle_contracts.threads import CommandRefused, Commit
from treadle_contracts.values import Blob, Json, Page, Tagged, Value


class StoredFile(Value):
    id: str
    filename: str
    media_type: str
    content: Blob
    lineage: Lineage
    details: Json = Field(default_factory=dict)
    """What its tool needs in order to use it again."""


class KeepFile(Tagged):
    type: Literal["keep_file"] = "keep_file"
    file: StoredFile


class FileKept(Tagged):
    type: Literal["file_kept"] = "file_kept"
    file: StoredFile
    owner: str


FileInput = Annotated[KeepFile | EntryCommand | Done | Failed, Field(discriminator="type")]
FileEvent = Annotated[FileKept | EntryEvent | CommandRefused, Field(discriminator="type")]
FileCommit = Commit[FileInput, FileEvent]


class FileEntry(Value):
    file: StoredFile
    created_at: datetime
    owner: str
    shared: bool


class ListFiles(Query[Page[FileEntry]]):
    """The principal's own files and the shared ones, newest first."""

    service = "fabric"
    name = "list_files"

    id: str | None = None
    media_type: str | None = None
    cursor: int | None = None
    limit: int = 100
