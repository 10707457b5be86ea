"""Sources as the API shows them, and the questions that the tools service answers about them."""

from datetime import datetime
from typing import Literal

from treadle_contracts.problems import Refused
from treadle_contracts.queries import Query
from treadle_contracts.sources.definitions import Definition, Outline
from treadle_contracts.sources.events import Compiled
from treadle_contracts.values import Blob, Page, Strict, Text, Value


class Health(Value):
    status: Literal["unknown", "healthy", "degraded", "down"] = "unknown"
    consecutive_failures: int = 0
    last_error: str | None = None
    """Of the last probe that failed, however long ago."""
    probed_at: datetime | None = None


class SourceSummary(Health, Outline):
    id: str
    endpoint_count: int


class Source(Health, Definition):
    id: str
    skipped: tuple[str, ...] = ()


class Refresh(Strict):
    conversation_id: Text | None = None
    """Its table becomes the new version. Other conversations keep the version that they have."""


def no_such_source() -> Refused:
    return Refused(404, "not_found", "There is no such source. GET /v1/sources lists this tenant's.")


class CompileSource(Query[Compiled]):
    service = "tools"
    name = "compile_source"

    draft: Blob
    """A `NewSource` in JSON, which may be larger than a message."""


class GetSource(Query[Source]):
    service = "tools"
    name = "get_source"

    source: str


class ListSources(Query[Page[SourceSummary]]):
    """The tenant's, newest first."""

    service = "tools"
    name = "list_sources"

    cursor: int | None = None
    limit: int = 100
