"""What charts and maps have in common before they are rendered."""

from dataclasses import dataclass
from typing import Literal

from treadle_contracts.tools import ToolWarning
from treadle_contracts.values import Json
from treadle_tools.parquet import Field, Rows

Aggregate = Literal["sum", "mean", "median", "min", "max", "count"]

MAX_MARKS = 20_000
WIDTH, HEIGHT = 640, 380


@dataclass(frozen=True, kw_only=True)
class Drawing:
    spec: Json
    """Vega-Lite, with its data inside."""
    title: str
    rows: int
    """How many of the data's it stands for."""
    warnings: tuple[ToolWarning, ...] = ()


def drawable(field: Field) -> str:
    """SQL for a column's values as Vega reads them. Times are in UTC, as is the renderer's clock."""
    match field.kind:
        case "number":
            return field.as_number
        case "time":
            pattern = "%Y-%m-%d" if field.type == "DATE" else "%Y-%m-%dT%H:%M:%S.%gZ"
            return f"CASE WHEN isfinite({field.sql}) THEN strftime({field.sql}, '{pattern}') END"
        case "boolean":
            return field.sql
    return f"{field.sql}::VARCHAR"


def scale_type(field: Field) -> str:
    return {"number": "quantitative", "time": "temporal"}.get(field.kind, "nominal")


def records(rows: Rows, sql: str) -> list[Json]:
    """At most one more than can be drawn."""
    cursor = rows.database.execute(f"FROM ({sql}) LIMIT {MAX_MARKS + 1}")
    names = [name for name, *_ in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def label(text: str) -> str:
    """Vega-Lite copies a channel's title into an expression, where a backslash or a line break would be code."""
    return " ".join(text.replace("\\", "\u2216").split())


def measure_title(aggregate: Aggregate | None, field: Field | None) -> str:
    if not field:
        return "Rows"
    return f"{aggregate.capitalize()} of {field.name}" if aggregate else field.name


def aggregated(aggregate: Aggregate, field: Field, group: str) -> ToolWarning:
    message = f"Several rows share {group}, so this shows the {aggregate} of {field.name}. `aggregate` chooses another."
    return ToolWarning(code="aggregated", message=message)


def left_out(count: int, why: str, code: str = "data_quality") -> tuple[ToolWarning, ...]:
    return (ToolWarning(code=code, message=f"Rows left out because {why}: {count:,}."),) if count else ()
