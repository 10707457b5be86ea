"""Runs a built tool in the sandbox, for a caller or for its tests. Its code and its conditions run nowhere else."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from treadle_contracts.datasets import Table
from treadle_contracts.primitives.candidates import Check, Draft
from treadle_contracts.primitives.definitions import Implementation, Version
from treadle_contracts.tools import Err, Hint, Ok, ToolWarning
from treadle_contracts.values import Json, Value
from treadle_runtime.tools import Erred, ToolContext
from treadle_tools.fitting import Output, fit
from treadle_tools.results import result_of_rows, sample_of
from treadle_tools.sandbox.program import Program
from treadle_tools.sandbox.reports import RESULTS, Short, read_report, rewrite_table
from treadle_tools.sandbox.workbench import STORING_SECONDS, Workbench, guest_command
from treadle_tools.sql.selector import Selector
from treadle_tools.workers.bounded import Bounded

_CALLERS_MISTAKES = {"input_schema", "precondition", "exception", "assertion"}


class _Report(Value):
    """The code could have written any of it."""

    checks: tuple[Check, ...] = Field(min_length=1, max_length=100)
    value: Any = None
    table: bool = False
    notes: tuple[Short, ...] = Field((), max_length=20)


@dataclass(frozen=True)
class Runner:
    workbench: Workbench
    selector: Selector
    bounded: Bounded

    @property
    def timeout_seconds(self) -> float:
        return self.workbench.sandbox.limits.seconds + STORING_SECONDS

    async def test(self, draft: Draft, datasets: Sequence[Table], context: ToolContext) -> tuple[Check, ...]:
        """Its tests, and then its example, unless that needs a table and there is none."""
        tables = {table.name: table for table in datasets}
        example = draft.example if tables or draft.example.keys().isdisjoint(draft.contract.tables) else None
        try:
            async with self._run(draft, example, tables, context, draft.test_code) as (report, _):
                return report.checks
        except Erred as erred:
            if erred.err.err_kind not in ("limit", "timeout"):
                raise
            # What it had printed by then differs from run to run.
            return (Check(name="code", failure="limit", message=erred.err.message.partition("\n")[0]),)

    async def call(self, version: Version, arguments: Json, context: ToolContext) -> Ok | Hint | Err:
        catalog, contract = self.workbench.catalog, version.contract
        names = [arguments[argument] for argument in contract.tables if argument in arguments]
        tables = {name: await catalog.table(name, context) for name in names}
        sources = tuple(tables.values())
        async with self._run(version, arguments, tables, context) as (report, results):
            if failed := next((check for check in report.checks if check.failure), None):
                return _refusal(version, failed)
            made = await self._keep(results, contract.name, sources, context) if report.table else None
        if made:
            result = await sample_of(self.selector, made, context)
        elif isinstance(report.value, list) and all(isinstance(row, dict) for row in report.value):
            result = await result_of_rows(self.selector, report.value, contract.name, context, sources)
        else:
            output = Output(text=report.value) if isinstance(report.value, str) else Output(value=report.value)
            result = await fit(output, contract.name, self.selector, context)
        context.warnings.extend(ToolWarning(code="data_quality", message=note) for note in report.notes)
        read = {table.name: table.rows for table in sources}
        return result.model_copy(update={"findings": result.findings.model_copy(update={"tables": read})})

    @asynccontextmanager
    async def _run(
        self,
        tool: Implementation,
        arguments: Json | None,
        tables: Mapping[str, Table],
        context: ToolContext,
        test_code: str | None = None,
    ) -> AsyncIterator[tuple[_Report, Path]]:
        workbench = self.workbench
        task = {
            **tool.model_dump(mode="json", include={"contract", "code"}),
            "test_code": test_code,
            "arguments": arguments,
            "paths": {name: workbench.path_of(table) for name, table in tables.items()},
        }
        # With a fixed seed, a set has one order, and so the same code gives the same result.
        program = Program(
            command=guest_command("primitive"), environment={"PYTHONHASHSEED": "0"}, workspaces={RESULTS: None}
        )
        async with workbench.given({"primitive.json": json.dumps(task)}) as given:
            for table in tables.values():
                await workbench.lend(table, given, context)
            async with workbench.run(program, given, context) as ended:
                results = ended.checkouts[RESULTS].folder
                message = f"Python ended with status {ended.status} before it had a result."
                crashed = _Report(checks=(Check(name="code", failure="crash", message=message),))
                report = await asyncio.to_thread(read_report, results, _Report)
                yield report or crashed, results

    async def _keep(self, results: Path, name: str, sources: Sequence[Table], context: ToolContext) -> Table:
        catalog = self.workbench.catalog
        room = {"max_bytes": self.workbench.sandbox.limits.disk_mb * 2**20, "memory_mb": self.bounded.bounds.memory_mb}
        async with catalog.disk.scratch() as scratch:
            parquet = scratch / "0.parquet"
            await self.bounded.run(partial(rewrite_table, results / parquet.name, name, parquet, **room))
            return await catalog.keep_table(parquet, name, context, sources=sources)


def _refusal(version: Version, failed: Check) -> Hint | Err:
    message = f"{version.pinned_name} gave no result ({failed.failure}). {failed.message}"
    if failed.failure in _CALLERS_MISTAKES:
        return Hint(hint_kind="schema", message=message)
    if failed.failure == "limit":
        return Err(err_kind="limit", message=message)
    return Err(err_kind="internal", message=f"{message}\nThe tool is at fault. Build a new version, or do without it.")
