"""Colours countries or states by the rows that name them."""

from collections.abc import Iterable

from treadle_contracts.tools import Alternative, ToolWarning, closest
from treadle_contracts.values import Json
from treadle_tools.charts.channels import MAX_COLORS
from treadle_tools.charts.drawing import MAX_MARKS, Aggregate, aggregated, label, left_out, measure_title, records
from treadle_tools.maps.arguments import Base, Placing
from treadle_tools.maps.bases import BORDER, CREDITS, HEIGHT, LAND, WIDTH, MapDrawing, heading, key, load
from treadle_tools.parquet import Field, Rows
from treadle_tools.workers.bounds import Mistake

_NAMED = 10


def draw_regions(placing: Placing, rows: Rows) -> MapDrawing:
    region = rows.field(placing.region or "")
    counts = dict(
        rows.all(
            f"SELECT {region.sql}::VARCHAR, count(*) FROM rows GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MAX_MARKS + 1}"
        )
    )
    if len(counts) > MAX_MARKS:
        raise Mistake(f'"{region.name}" has over {MAX_MARKS:,} values. Choose a column of countries or US states.')
    nameless = counts.pop(None, 0)
    base = placing.base or _likeliest_base(counts)
    known = (atlas := load(base)).regions()
    matched = {value: known[key(value)] for value in counts if key(value) in known}
    rows.database.execute(
        "CREATE TABLE matched AS SELECT unnest(?::VARCHAR[]) AS spelling, unnest(?::VARCHAR[]) AS name",
        [list(matched), list(matched.values())],
    )
    values, color, warnings = _colors(placing, rows, region)
    unmatched = {value: count for value, count in counts.items() if value not in matched}
    warnings += (*_unmatched(unmatched, known.values(), base), *left_out(nameless, f"they have no {region.name}"))

    title, shape = placing.title or f"{color['title']} by {region.name}", {"type": "geoshape", "strokeWidth": 0.4}
    lookup = {"lookup": "properties.name", "from": {"data": {"values": values}, "key": "name", "fields": ["value"]}}
    colored = {
        "transform": [
            lookup,
            {"filter": "isValid(datum.value)"},
            {"calculate": "datum.properties.name", "as": "region"},
        ],
        "mark": shape | {"stroke": "white"},
        "encoding": {"color": color, "detail": {"field": "region"}},
    }
    spec = {
        "title": heading(title, CREDITS[base]),
        "width": WIDTH,
        "height": HEIGHT,
        "data": atlas.data,
        "projection": {"type": "equalEarth" if base == "world" else "albersUsa"},
        "layer": [{"mark": shape | {"fill": LAND, "stroke": BORDER, "aria": False}}, *([colored] if values else [])],
    }
    drawn = sum(value["rows"] for value in values)
    return MapDrawing(spec=spec, title=title, rows=drawn, warnings=warnings, shows=base, credit=CREDITS[base])


def _likeliest_base(values: Iterable[str]) -> Base:
    keys = set(map(key, values))
    countries, states = len(keys & load("world").regions().keys()), len(keys & load("us_states").regions().keys())
    if countries and countries == states:
        either = [Alternative(label=base, score=0.5) for base in CREDITS]
        raise Mistake("These regions could as well be countries as US states. Say which with `base`.", either)
    return "us_states" if states > countries else "world"


def _colors(placing: Placing, rows: Rows, region: Field) -> tuple[list[Json], Json, tuple[ToolWarning, ...]]:
    """Each region's value, their encoding, and what to say of them."""
    field = rows.field(placing.color) if placing.color else None
    category = field is not None and field.kind != "number" and not placing.aggregate
    aggregate: Aggregate | None = placing.aggregate or ("sum" if field else "count")
    cell = "1"
    if field:
        cell = f"{field.sql}::VARCHAR" if category or aggregate == "count" else rows.number(field.name).as_number
    joined = f"(SELECT {region.sql}::VARCHAR AS spelling, {cell} AS cell FROM rows) JOIN matched USING (spelling)"
    total = "min(cell) AS value, count(DISTINCT cell) AS kinds" if category else f"{aggregate}(cell) AS value"
    values = records(rows, f"SELECT name, {total}, count(*) AS rows FROM {joined} WHERE cell NOT NULL GROUP BY 1")
    if not field:
        return values, {"field": "value", "type": "quantitative", "title": "Rows"}, ()

    warnings = left_out(rows.one(f"SELECT count(*) FROM {joined} WHERE cell IS NULL")[0], f"they have no {field.name}")
    if category:
        kinds = {value["value"] for value in values}
        if len(kinds) > MAX_COLORS or any(value["kinds"] > 1 for value in values):
            raise Mistake(f'To colour by "{field.name}", each region must have one of at most {MAX_COLORS} values.')
        scale = {"scheme": "tableau20" if len(kinds) > 10 else "tableau10"}
        return values, {"field": "value", "type": "nominal", "title": label(field.name), "scale": scale}, warnings
    if not placing.aggregate:
        if any(value["rows"] > 1 for value in values):
            warnings += (aggregated("sum", field, "a region"),)
        else:
            aggregate = None
    return values, {"field": "value", "type": "quantitative", "title": label(measure_title(aggregate, field))}, warnings


def _unmatched(counts: dict[str, int], names: Iterable[str], base: Base) -> tuple[ToolWarning, ...]:
    def named(value: str) -> str:
        [best, *_] = closest(value, names)
        return f'"{value[:100]}"' + f" (perhaps {best.label})" * (best.score >= 0.6)

    listed = ", ".join(map(named, list(counts)[:_NAMED])) + f" and {len(counts) - _NAMED} more" * (len(counts) > _NAMED)
    return left_out(sum(counts.values()), f"the {base} map has no region {listed}", "no_match")
