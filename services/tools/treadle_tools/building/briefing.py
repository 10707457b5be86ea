"""What the writing model is told beside the request: the data's profile, and the primitives that are most alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from treadle_contracts.datasets import Table
from treadle_contracts.primitives.views import FindPrimitives
from treadle_contracts.problems import Refused
from treadle_contracts.values import Json
from treadle_runtime.tools import ToolContext
from treadle_tools.primitives.source import PrimitiveTools
from treadle_tools.profiling.quality import quality_warnings
from treadle_tools.profiling.tool import Profiler, summary_of

SIMILAR = 3
MAX_COLUMNS = 100
MAX_CODE_CHARACTERS = 4000


@dataclass(frozen=True)
class Briefing:
    profiler: Profiler
    primitives: PrimitiveTools

    async def brief(self, request: str, datasets: Sequence[Table], context: ToolContext) -> Json:
        return {
            "request": request,
            "datasets": {table.name: await self._profile(table, context) for table in datasets},
            "similar_tools": await self._similar(request, context),
        }

    async def _profile(self, table: Table, context: ToolContext) -> Json:
        async with self.profiler.selector.catalog.open(table.parquet, context) as parquet:
            found = await self.profiler.measure(parquet)
        return {
            "rows": found.rows,
            "columns": [summary_of(column) for column in found.columns[:MAX_COLUMNS]],
            "columns_not_shown": len(found.columns[MAX_COLUMNS:]),
            "warnings": [warning.message for warning in quality_warnings(found)],
        }

    async def _similar(self, request: str, context: ToolContext) -> list[Json]:
        principal, roster = context.principal, self.primitives.roster
        try:
            found = await self.primitives.service.ask(FindPrimitives(principal=principal, text=request, limit=SIMILAR))
        except Refused:
            return []  # They are only examples, and a tool can be written without.
        histories = [await roster.named(principal.tenant, each.name) for each in found.items]
        return [
            version.contract.model_dump(mode="json") | {"code": version.code[:MAX_CODE_CHARACTERS]}
            for history in histories
            for version in history.live[-1:]
        ]
