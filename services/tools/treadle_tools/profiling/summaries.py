"""Puts a table's roles into words: what it holds, and what could be done with it."""

from collections.abc import Iterator, Mapping, Sequence

from treadle_contracts.intelligence import Role
from treadle_contracts.profiles import ColumnProfile
from treadle_tools.profiling.roles import words_of

ByRole = Mapping[Role, Sequence[ColumnProfile]]

_HEADINGS: dict[Role, str] = {
    "measure": "Measures",
    "category": "By",
    "geographic": "Places:",
    "timestamp": "Times:",
    "text": "Text:",
    "identifier": "Identified by",
}
_COLUMNS_NAMED = 8
_VALUES_NAMED = 4
_CHARACTERS = 40
_MAX_GROUPS = 50


def summary(columns: ByRole, *, sampled: bool) -> str:
    """A sample's range of times is not the table's, so none is given."""
    parts = [
        f"{heading} {', '.join(_phrase(column, role, sampled) for column in columns[role][:_COLUMNS_NAMED])}."
        for role, heading in _HEADINGS.items()
        if columns[role]
    ]
    return " ".join(parts)


def suggestions(columns: ByRole) -> Iterator[str]:
    """Only columns that vary are worth analysing."""
    varied = {role: [column for column in found if column.distinct > 1] for role, found in columns.items()}
    measures, times, places = ([each.name for each in varied[role]] for role in ("measure", "timestamp", "geographic"))
    groups = [column.name for column in varied["category"] if column.distinct <= _MAX_GROUPS]
    amount = measures[0] if measures else "the number of rows"
    if times:
        yield f"Chart {amount} over {times[0]}"
    if groups:
        yield f"Compare {amount} by {groups[0]}"
    if places:
        yield f"Compare {amount} across {' and '.join(places[:2])}"
    if len(measures) > 1:
        yield f"Relate {measures[0]} to {measures[1]}"
    elif measures:
        yield f"Chart the distribution of {amount}"
    if texts := [column.name for column in varied["text"] if column.kind == "text"]:
        yield f"Classify {texts[0]}, or extract fields from it"


def _phrase(column: ColumnProfile, role: Role, sampled: bool) -> str:
    name = " ".join(words_of(column.name))[:_CHARACTERS] or column.name[:_CHARACTERS]
    if role == "timestamp" and column.min is not None and not sampled:
        return f"{name} ({str(column.min)[:10]} to {str(column.max)[:10]})"
    if role in {"category", "geographic"} and column.kind == "text" and column.top_values:
        values = (" ".join(top.value.split())[:_CHARACTERS] for top in column.top_values[:_VALUES_NAMED])
        return f"{name} ({', '.join(values)})"
    return name
