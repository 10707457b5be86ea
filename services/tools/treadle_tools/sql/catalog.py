"""Which table a name means: the conversation's, else the newest of that name in the user's catalog."""

import re
from collections.abc import Awaitable, Callable

from treadle_contracts.datasets import CatalogEntry, ListDatasets, Table
from treadle_contracts.problems import Refused
from treadle_contracts.values import Page
from treadle_runtime.tools import Hinted, ToolContext
from treadle_tools.sql.mistakes import unknown_table

Catalog = Callable[[ListDatasets], Awaitable[Page[CatalogEntry]]]


async def find_table(name: str, context: ToolContext, catalog: Catalog) -> Table:
    """`name` is in lower case, as every table's is."""
    attached = {table.name: table for table in context.tables}
    if name in attached:
        return attached[name]
    if re.fullmatch(r"[a-z0-9_]{1,63}", name):
        for table in await _ready(catalog, ListDatasets(principal=context.principal, table_name=name)):
            return table
    try:
        others = await _ready(catalog, ListDatasets(principal=context.principal))
    except Refused:
        others = []  # A hint with fewer alternatives is still a hint.
    raise Hinted(unknown_table(name, [*attached, *(table.name for table in others)]))


async def _ready(catalog: Catalog, question: ListDatasets) -> list[Table]:
    return [entry.table for entry in (await catalog(question)).items if entry.table and entry.status == "ready"]
