"""Lists the datasets or files that a principal can see, newest first."""

from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, select

from treadle_contracts.datasets import ListDatasets
from treadle_contracts.files import ListFiles
from treadle_contracts.values import Json, Page, Value
from treadle_fabric.catalog.entries import ENTRIES, visible_ids, visible_to
from treadle_runtime.projections import Projection

V = TypeVar("V", bound=Value)


async def visible_page(
    projection: Projection[Any],
    query: ListDatasets | ListFiles,
    item: Callable[[Json], V],
    *narrowed: ColumnElement[bool],
    own_first: bool = False,
) -> Page[V]:
    """With `own_first` there is only one page."""
    principal = query.principal
    found = select(ENTRIES).where(visible_to(principal), *narrowed)
    if query.id is not None:
        found = found.filter_by(id=query.id)
    if query.cursor:
        found = found.where(ENTRIES.c.position < query.cursor)
    if own_first:
        found = found.order_by(ENTRIES.c.owner != principal.user)
    async with projection.current() as connection:
        rows = (await connection.execute(found.order_by(ENTRIES.c.position.desc()).limit(query.limit + 1))).all()
        foreign = [row for row in rows if row.owner != principal.user]
        named = {id for row in foreign for id in (*row.sources, *row.details.get("other_ids", ()))}
        seen = await visible_ids(connection, principal, named)
    items = [item(row._asdict() if row.owner == principal.user else _discreet(row._asdict(), seen)) for row in rows]
    more = len(rows) > query.limit and not own_first
    return Page(items=items[: query.limit], next_cursor=str(rows[-2].position) if more else None)


def _discreet(row: Json, seen: set[str]) -> Json:
    """Someone else's entry, without their conversation or the ids of what they have not shared."""
    details = row["details"] | {"other_ids": [id for id in row["details"].get("other_ids", ()) if id in seen]}
    if lineage := details.get("lineage"):
        details["lineage"] = lineage | {"thread_id": "", "sources": [id for id in row["sources"] if id in seen]}
    return row | {"conversation_id": None, "details": details}
