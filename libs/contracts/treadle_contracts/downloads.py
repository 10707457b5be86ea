"""What the API gives out: a dataset's rows, files, links to them, and the schemas of cards."""

from datetime import datetime
from typing import Self

from treadle_contracts.datasets import Column
from treadle_contracts.files import FileEntry
from treadle_contracts.lineage import Lineage
from treadle_contracts.queries import Query
from treadle_contracts.values import Json, Page, Value

FORMULA_START = "^(?:[\t\r]|\\s*[-=+@\uff0d\uff1d\uff0b\uff20])"
"""Matches text that a spreadsheet could take for a formula. In a CSV file it is written after an apostrophe."""


class RowPage(Page[Json]):
    columns: tuple[Column, ...]
    total_rows: int


class ReadRows(Query[RowPage]):
    """Of a dataset that the principal can see, in their stored order."""

    service = "tools"
    name = "read_rows"

    dataset_id: str
    cursor: str | None = None
    limit: int = 100


class File(Value):
    id: str
    filename: str
    media_type: str
    size: int
    sha256: str
    created_at: datetime
    owner: str
    shared: bool
    lineage: Lineage

    @classmethod
    def of(cls, entry: FileEntry) -> Self:
        return cls.model_validate(dict(entry.file) | dict(entry.file.content) | dict(entry))


class Link(Value):
    url: str
    """The API gives it from `/v1` on, and the SDK whole."""
    expires_at: datetime


class CardType(Value):
    type: str
    artifact: bool
    """It belongs in a side panel."""
    json_schema: Json
    """Of the card's `data`."""
