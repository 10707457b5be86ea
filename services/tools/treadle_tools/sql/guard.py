"""What a statement may do, judged on DuckDB's own syntax tree of it.

The type of a statement is not enough: DuckDB calls `WITH x AS (COPY …) SELECT 1` a SELECT. The session that runs it is
locked down as well, and can open no file but the tables found here.
"""

from collections.abc import Iterator
from typing import Any

from treadle_contracts.tools import Hint
from treadle_contracts.values import Json

_READING_NODES = frozenset({"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"})
_TABLE_FUNCTIONS = frozenset({"generate_series", "json_each", "json_tree", "range", "repeat", "unnest"})
_PRYING_FUNCTIONS = frozenset({"current_setting", "json_serialize_plan", "pg_get_viewdef", "write_log"})
_ONE_SELECT = "Send exactly one SELECT statement. Tables can be read but not changed."


def judge(tree: Json) -> tuple[str, ...] | Hint:
    """The tables that it reads, in lower case, or why it may not run. `tree` comes from `json_serialize_sql`."""
    if tree.get("error_type") == "parser":
        return Hint(hint_kind="schema", message=f"The SQL is not valid: {tree['error_message']}. Correct it.")
    if len(tree.get("statements", ())) != 1:
        return Hint(hint_kind="schema", message=f"{_ONE_SELECT} A PIVOT must list its values with IN.")
    tables = []
    for node, defined in walk(tree["statements"]):
        if objection := _objection(node):
            return Hint(hint_kind="schema", message=objection)
        match node:
            case {"type": "BASE_TABLE" | "SHOW_REF", "qualified_name": {"path": [*path]}}:
                if (name := ".".join(path).lower()) not in defined or len(path) > 1:
                    tables.append(name.removeprefix("main."))
    return tuple(dict.fromkeys(tables))


def _objection(node: Json) -> str | None:
    match node:
        case {"type": str(kind)} if kind.endswith("_NODE") and kind not in _READING_NODES:
            return _ONE_SELECT
        case {"type": "TABLE_FUNCTION", "function": function}:
            if (name := function.get("function_name", "").lower()) not in _TABLE_FUNCTIONS:
                return f"{name}() is not allowed: SQL cannot read files, URLs or settings. Select from a table by name."
        case {"function_name": str(name)} if name.lower() in _PRYING_FUNCTIONS:
            return f"{name}() is not allowed: SQL cannot look at the server. Leave it out."
        case {"type": "SHOW_REF", "show_type": kind} if "query" not in node and kind != "SHOW":
            return "SHOW is not available. Use DESCRIBE with the name of a table."
        case {"class": "PARAMETER"}:
            return "The SQL has a parameter such as ? or $1. Write the value in its place."
    return None


def walk(value: Any, defined: frozenset[str] = frozenset()) -> Iterator[tuple[Json, frozenset[str]]]:
    """Every node, with the names that WITH has defined where it stands."""
    if isinstance(value, list):
        for item in value:
            yield from walk(item, defined)
    elif isinstance(value, dict):
        yield value, defined
        for definition in value.get("cte_map", {}).get("map", ()):
            yield from walk(definition["value"], defined)
            defined |= {definition["key"].lower()}
        for key, part in value.items():
            if key == "right" and "cte_name" in value:
                yield from walk(part, defined | {value["cte_name"].lower()})
            elif key != "cte_map":
                yield from walk(part, defined)
