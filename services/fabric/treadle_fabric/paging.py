"""Lists the entries that a principal can see, newest first."""

from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Row, select

from treadle_contracts.datasets import ListDatasets
from treadle_contracts.files import ListFiles
from treadle_contracts.values import Page, Value
from treadle_fabric.catalog.entries import ENTRIES, visible_to
from treadle_runtime.projections import Projection

V = TypeVar("V", bound=Value)


async def visible_page(
    projection: Projection[Any],
    query: ListDatasets | ListFiles,
    item: Callable[[Row[Any]], V],
    *narrowed: ColumnElement[bool],
) -> Page[V]:
    found = select(ENTRIES).where(visible_to(query.principal), *narrowed)
    if query.id is not None:
        found = found.filter_by(id=query.id)
    if query.cursor:
        found = found.where(ENTRIES.c.position < query.cursor)
    async with projection.current() as connection:
        rows = (await connection.execute(found.order_by(ENTRIES.c.position.desc()).limit(query.limit + 1))).all()
    more = len(rows) > query.limit
    return Page(items=list(map(item, rows[: query.limit])), next_cursor=str(rows[-2].position) if more else None)
