"""The two tools that read tables."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, Field

from treadle_contracts.tools import Ok
from treadle_contracts.values import Text
from treadle_runtime.tools import Tool, ToolContext
from treadle_tools.engine import identifier
from treadle_tools.sql.selector import Selector
from treadle_tools.sql.session import Statement


class QueryArguments(BaseModel):
    sql: Text = Field(description="One SELECT statement.")


class PreviewArguments(BaseModel):
    table: Text = Field(description="The name of the table.")
    limit: int = Field(5, ge=1, description="How many rows.")


@dataclass(frozen=True)
class SqlTools:
    selector: Selector

    def tools(self) -> tuple[Tool[Any], ...]:
        return (
            Tool(
                name="query",
                description="Answer a question about the tables with one SQL SELECT (DuckDB).",
                arguments=QueryArguments,
                run=self.query,
                idempotent=True,
                basic=True,
            ),
            Tool(
                name="preview_data",
                description="Show the columns and first rows of a table.",
                arguments=PreviewArguments,
                run=self.preview,
                idempotent=True,
                basic=True,
            ),
        )

    async def query(self, arguments: QueryArguments, context: ToolContext) -> Ok:
        return await self.selector.rows(await self.selector.parse(arguments.sql), context)

    async def preview(self, arguments: PreviewArguments, context: ToolContext) -> Ok:
        table = await self.selector.catalog.table(arguments.table, context)
        sql = f"FROM {identifier(table.name)} LIMIT {min(arguments.limit, table.rows)}"
        result = await self.selector.rows(Statement(sql, (table.name,)), replace(context, tables=(table,)))
        return result.model_copy(update={"data": {"table": table.name, "total_rows": table.rows, "notes": table.notes}})
