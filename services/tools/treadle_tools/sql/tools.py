"""The two tools that read tables."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from treadle_contracts.datasets import Table
from treadle_contracts.tools import Err, Hint, Ok
from treadle_contracts.values import Text
from treadle_runtime.tools import Tool, ToolContext
from treadle_tools.disk import Disk
from treadle_tools.engine import identifier
from treadle_tools.sql.catalog import Catalog, find_table
from treadle_tools.sql.session import Limits, Source, Statement, parse, select
from treadle_tools.workers.pool import OutOfMemory, OutOfTime, Workers

T = TypeVar("T")


class QueryArguments(BaseModel):
    sql: Text = Field(description="One SELECT statement.")


class PreviewArguments(BaseModel):
    table: Text = Field(description="The name of the table.")
    limit: int = Field(5, ge=1, description="How many rows.")


@dataclass(frozen=True, kw_only=True)
class SqlTools:
    workers: Workers
    disk: Disk
    catalog: Catalog
    limits: Limits

    def tools(self) -> tuple[Tool[Any], ...]:
        return (
            Tool(
                name="query",
                description="Answer a question about the tables with one SQL SELECT (DuckDB).",
                arguments=QueryArguments,
                run=self.query,
                idempotent=True,
                needs_tables=True,
            ),
            Tool(
                name="preview_data",
                description="Show the columns and first rows of a table.",
                arguments=PreviewArguments,
                run=self.preview,
                idempotent=True,
                needs_tables=True,
            ),
        )

    async def query(self, arguments: QueryArguments, context: ToolContext) -> Ok | Hint | Err:
        statement = await self._within_limits(partial(parse, arguments.sql, self.limits))
        if isinstance(statement, Hint | Err):
            return statement
        tables = [await find_table(name, context, self.catalog) for name in sorted(statement.tables)]
        return await self._select(statement, tables, context)

    async def preview(self, arguments: PreviewArguments, context: ToolContext) -> Ok | Hint | Err:
        table = await find_table(arguments.table.strip(' "').lower(), context, self.catalog)
        sql = f"FROM {identifier(table.name)} LIMIT {min(arguments.limit, table.rows)}"
        result = await self._select(Statement(sql, (table.name,)), [table], context)
        if not isinstance(result, Ok):
            return result
        return result.model_copy(update={"data": {"table": table.name, "total_rows": table.rows, "notes": table.notes}})

    async def _select(self, statement: Statement, tables: list[Table], context: ToolContext) -> Ok | Hint | Err:
        async with AsyncExitStack() as held:
            sources = [
                Source(table, await held.enter_async_context(self.disk.table(context.principal.tenant, table.parquet)))
                for table in tables
            ]
            return await self._within_limits(partial(select, statement, tuple(sources), self.limits))

    async def _within_limits(self, call: Callable[[], T]) -> T | Err:
        try:
            return await self.workers.run(call, memory_mb=self.limits.memory_mb, seconds=self.limits.seconds)
        except OutOfTime:
            return self.limits.out_of_time()
        except OutOfMemory:
            return self.limits.out_of_memory()
