"""Answers the gateway with a page of a dataset's rows."""

import re
from dataclasses import dataclass
from functools import partial

from treadle_contracts.datasets import ListDatasets
from treadle_contracts.downloads import ReadRows, RowPage
from treadle_contracts.problems import Refused, not_found
from treadle_runtime.tools import Erred
from treadle_tools.catalog import Catalog
from treadle_tools.sql.pages import read_page
from treadle_tools.workers.bounded import Bounded

_CURSOR = re.compile(r"([0-9]{1,18})(?:\.([0-9a-f]{8}))?")


@dataclass(frozen=True)
class Pager:
    catalog: Catalog
    bounded: Bounded

    async def page(self, query: ReadRows) -> RowPage:
        """A cursor is a row's number, and then the version that it counts in, so that no reader mixes two."""
        if not (cursor := _CURSOR.fullmatch(query.cursor or "0")):
            raise Refused(422, "invalid_request", "cursor: give a `next_cursor`, or a number of rows to skip")
        found = await self.catalog.service.ask(ListDatasets(principal=query.principal, id=query.dataset_id))
        if not found.items:
            raise not_found("dataset")
        if not (table := found.items[0].table):
            raise Refused(409, "not_ready", f"The dataset has no rows, since its status is {found.items[0].status}.")
        start, version = int(cursor[1]), table.parquet.sha256[:8]
        if cursor[2] not in {None, version}:
            raise Refused(409, "dataset_changed", "The dataset has changed since the page before. Start again.")
        async with self.catalog.disk.table(query.principal.tenant, table.parquet) as parquet:
            read = partial(read_page, parquet, table.columns, start, query.limit, self.bounded.bounds.memory_mb)
            try:
                rows = await self.bounded.run(read)
            except Erred as erred:
                raise Refused(422, "page_too_large", f"{erred} Ask with a lower `limit`.") from None
        following = f"{start + len(rows)}.{version}" if start + len(rows) < table.rows else None
        return RowPage(items=rows, next_cursor=following, columns=table.columns, total_rows=table.rows)
