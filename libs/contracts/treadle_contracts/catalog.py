"""The catalog as the API shows it: datasets, files and documents in one list."""

from datetime import datetime
from typing import Literal

from treadle_contracts.entries import EntryType
from treadle_contracts.intelligence import Intelligence
from treadle_contracts.queries import Query
from treadle_contracts.values import Page, Value

Order = Literal["temperature", "age"]


class Entry(Value):
    id: str
    entry_type: EntryType
    name: str
    """What SQL calls a table, or a file's name."""
    status: str
    owner: str
    shared: bool
    durable: bool
    created_at: datetime
    temperature: int
    rows: int | None = None
    domain: str | None = None
    summary: str | None = None
    score: float | None = None
    """In a search, its similarity to the query."""


class EntryDetails(Entry):
    intelligence: Intelligence | None = None


class Relative(Entry):
    distance: int
    """1 for a direct source or product."""


class EntryLineage(Value):
    upstream: tuple[Relative, ...]
    """What it was made from, nearest first."""
    downstream: tuple[Relative, ...]
    """What was made from it, nearest first."""
    truncated: bool = False


class ListEntries(Query[Page[Entry]]):
    service = "fabric"
    name = "list_entries"

    text: str | None = None
    """If given, the entries nearest to it in meaning, on one page."""
    entry_type: EntryType | None = None
    order: Order = "temperature"
    cursor: int = 0
    """How many to skip."""
    limit: int = 100


class GetEntry(Query[Page[EntryDetails]]):
    """The page is empty unless the principal can see it."""

    service = "fabric"
    name = "get_entry"

    id: str


class TraceLineage(Query[EntryLineage]):
    service = "fabric"
    name = "trace_lineage"

    id: str
