"""The one way in which tables and tool results are put into words for a model."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence

from treadle_contracts.datasets import Column, Table
from treadle_contracts.tools import Err, Hint, Ok
from treadle_contracts.values import Json

MAX_RESULT_CHARACTERS = 8000
MAX_PROSE_CHARACTERS = 40000
MAX_CONTEXT_CHARACTERS = 12000
MAX_CAUTIONS = 5


def render_result(result: Ok | Hint | Err) -> str:
    match result:
        case Ok():
            parts = [f"Warning ({warning.code}): {warning.message}" for warning in result.warnings]
            if result.text:
                parts.append(_cut(result.text, MAX_PROSE_CHARACTERS))
            if result.data:
                parts.append(_cut(json.dumps(result.data, ensure_ascii=False), MAX_RESULT_CHARACTERS))
            if result.columns:
                parts.append(_rows(result.columns, result.rows))
            if result.datasets:
                parts.append(f"Saved for later calls:\n{render_tables(result.datasets)}")
            return "\n".join(parts) or "Done."
        case Hint():
            offered = ", ".join(f"{option.label} ({option.score:.2f})" for option in result.alternatives)
            message = _cut(result.message, MAX_RESULT_CHARACTERS)
            return f"Hint: {message}" + (f"\nClosest matches: {offered}" if offered else "")
        case Err():
            return f"Error ({result.err_kind}): {_cut(result.message, MAX_RESULT_CHARACTERS)}"


def shows_every_row(result: Ok) -> bool:
    return not _rows(result.columns, result.rows).startswith("The first")


def tells_of_failure(rendered: str) -> bool:
    """Whether `render_result` made this text from a hint or an error."""
    return rendered.startswith(("Hint: ", "Error ("))


def render_tables(tables: Sequence[Table]) -> str:
    """Newer tables get their columns first, and those past the budget only their names."""
    described, left = [], MAX_CONTEXT_CHARACTERS
    for table in reversed(tables):
        head = f"Table {table.name} ({table.rows} rows)"
        full = f"{head}, with columns: {', '.join(map(_column, table.columns))}"
        cautioned = "\n".join([full, *(f"Note: {_cut(note, 300)}" for note in table.cautions[:MAX_CAUTIONS])])
        fitting = (text for text in (cautioned, full) if len(text) <= left)
        described.append(next(fitting, f"{head}; preview it to see its columns."))
        left -= len(described[-1])
    return "\n\n".join(reversed(described))


def split_tables(text: str) -> tuple[str, str]:
    """Part a text that ends with `render_tables` into what comes before the tables, and the tables."""
    found = re.search(r"^Table \w+ \(\d+ rows\)", text, re.MULTILINE)
    return (text[: found.start()].rstrip(), text[found.start() :]) if found else (text, "")


def _column(column: Column) -> str:
    name = column.name
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        name = '"' + name.replace('"', '""') + '"'
    # Text has a spelling that a filter must match. Numbers have none, and a small model copies them into its SQL.
    examples = ", ".join(_cut(repr(example), 60) for example in column.examples if isinstance(example, str))
    return f"{name} {column.type}" + (f" (e.g. {examples})" if examples else "")


def _rows(columns: Sequence[Column], rows: Sequence[Json]) -> str:
    lines = [_cut(_line(column.name for column in columns), MAX_RESULT_CHARACTERS)]
    left = MAX_RESULT_CHARACTERS
    for row in rows:
        line = _line("NULL" if (cell := row.get(column.name)) is None else cell for column in columns)
        if len(line) > left and len(lines) > 1:
            break
        lines.append(_cut(line, left))
        left -= len(line) + 1
    shown = len(lines) - 1
    count = f"{len(rows)} row{'s' * (len(rows) != 1)}"
    return "\n".join([f"{count}:" if shown == len(rows) else f"The first {shown} of {count}:", *lines])


def _line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit} more characters)"
