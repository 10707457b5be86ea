"""Gathers what a reviewer is shown."""

import json
from collections.abc import Sequence

from treadle_contracts.rendering import render_result, render_tables
from treadle_runtime.tools import ToolContext
from treadle_tools.modelling.summaries import of_training
from treadle_tools.modelling.trained import find_model
from treadle_tools.results import first_rows
from treadle_tools.sql.selector import Selector

_SAMPLE_ROWS = 5


async def gather_evidence(
    selector: Selector, tables: Sequence[str], queries: Sequence[str], model: str | None, context: ToolContext
) -> dict[str, str]:
    """By title. The tables that a query reads are shown too."""
    statements = [await selector.parse(sql) for sql in queries]
    evidence = {}
    for name in dict.fromkeys([*tables, *(name for each in statements for name in sorted(each.tables))]):
        table = await selector.catalog.table(name, context)
        sample = await first_rows(selector, table, context, _SAMPLE_ROWS)
        notes = (f"Note: {note}" for note in table.notes if note not in table.cautions)
        evidence[f"Table {table.name}"] = "\n".join(
            [render_tables([table]), *notes, f"Its first {render_result(sample)}"]
        )
    for number, (sql, statement) in enumerate(zip(queries, statements, strict=True), 1):
        evidence[f"Query {number}"] = f"{sql}\n{render_result(await selector.rows(statement, context))}"
    if model:
        _, details = await find_model(selector.catalog, model, context)
        warnings = (f"Warning ({warning.code}): {warning.message}" for warning in details.warnings)
        results = json.dumps(of_training(details.results), ensure_ascii=False)
        evidence[f"Model {details.results.name}"] = "\n".join([results, *warnings])
    return evidence
