"""Turns what went wrong with a statement into a hint that its author can act on."""

import re
from collections.abc import Sequence

from treadle_contracts.datasets import Table
from treadle_contracts.tools import Hint, closest

_UNKNOWN_COLUMN = re.compile(
    r'(?:Referenced column|column named|Column) "(.*?)"(?: not found| in \w+ list| does not|$)'
)


def unknown_table(name: str, known: Sequence[str]) -> Hint:
    advice = "Use one of the tables that exist." if known else "No table has been uploaded yet."
    message = f'There is no table "{name[:200]}". {advice}'
    return Hint(hint_kind="schema", message=message, alternatives=closest(name, known))


def explain(error: str, tables: Sequence[Table]) -> Hint:
    """`error` is DuckDB's message."""
    if not (unknown := _UNKNOWN_COLUMN.search(error.partition("\n")[0])):
        # What follows LINE points into the statement that wraps the caller's.
        return Hint(hint_kind="schema", message=error.partition("\n\nLINE ")[0][:2000])
    name, known = unknown[1], [column.name for table in tables for column in table.columns]
    if not tables:
        advice = "Name its table after FROM, or put text in single quotes."
    elif name.lower() in map(str.lower, known):
        advice = "Take it from the table that has it, and select it in any subquery between."
    else:
        advice = "Use a column that exists, or put text in single quotes."
    message = f'There is no column "{name[:200]}" here. {advice}'
    return Hint(hint_kind="schema", message=message, alternatives=closest(name, known))
