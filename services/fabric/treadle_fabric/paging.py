"""Lists what a principal owns, newest first."""

from typing import Any, TypeVar

from sqlalchemy import TableClause, select

from treadle_contracts.datasets import ListDatasets
from treadle_contracts.files import ListFiles
from treadle_contracts.values import Page, Value
from treadle_runtime.projections import Projection

V = TypeVar("V", bound=Value)


async def owned_page(
    projection: Projection[Any],
    entries: TableClause,
    query: ListDatasets | ListFiles,
    item: type[V],
    **narrowed: object,
) -> Page[V]:
    wanted = {name: value for name, value in narrowed.items() if value is not None}
    found = select(entries).filter_by(tenant=query.principal.tenant, owner=query.principal.user, **wanted)
    if query.cursor:
        found = found.where(entries.c.position < query.cursor)
    async with projection.current() as connection:
        rows = (await connection.execute(found.order_by(entries.c.position.desc()).limit(query.limit + 1))).all()
    items = [item.model_validate(row, from_attributes=True) for row in rows[: query.limit]]
    return Page(items=items, next_cursor=str(rows[-2].position) if len(rows) > query.limit else None)
