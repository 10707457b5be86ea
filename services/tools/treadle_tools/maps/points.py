"""Puts points on a base map that is cut to fit them."""

from treadle_contracts.tools import ToolWarning
from treadle_contracts.values import Json
from treadle_tools.charts.channels import MAX_COLORS
from treadle_tools.charts.drawing import MAX_MARKS, drawable, label, left_out, records, scale_type
from treadle_tools.maps.arguments import Placing
from treadle_tools.maps.bases import BORDER, CREDITS, HEIGHT, LAND, WIDTH, MapDrawing, heading, load
from treadle_tools.maps.coherence import DRAWABLE, incoherence
from treadle_tools.parquet import Field, Rows
from treadle_tools.workers.bounds import Mistake

_CELLS_ACROSS = 120


def draw_points(placing: Placing, rows: Rows) -> MapDrawing:
    latitude, longitude = rows.number(placing.latitude or ""), rows.number(placing.longitude or "")
    color = rows.field(placing.color) if placing.color else None
    cells = (
        f"{latitude.as_number} AS lat, {longitude.as_number} AS lon, {drawable(color) if color else 'NULL'} AS color"
    )
    rows.all(f"CREATE VIEW given AS SELECT {cells} FROM rows")
    present = f"{DRAWABLE} AND color NOT NULL" if color and color.continuous else DRAWABLE
    rows.all(f"CREATE TABLE points AS SELECT lat, (lon + 180) % 360 - 180 AS lon, color FROM given WHERE {present}")
    (count,) = rows.one("SELECT count(*) FROM points")
    unplaced, placeable = rows.one(f"SELECT count_if(lat IS NULL OR lon IS NULL), count_if({DRAWABLE}) FROM given")
    warnings = (
        *incoherence(rows, latitude, longitude),
        *left_out(unplaced, "they have no coordinates"),
        *left_out((placeable or 0) - count, f"they have no {placing.color}"),
    )
    encoding: Json = {"latitude": {"field": "lat"}, "longitude": {"field": "lon"}}
    if color:
        encoding["color"] = _color(rows, color)
    if count > MAX_MARKS:
        values = _cells(rows, color)
        encoding["size"] = {"field": "rows", "type": "quantitative", "title": "Rows", "scale": {"range": [6, 250]}}
        averaged = f", and coloured by its mean {color.name}" if color and color.kind == "number" else ""
        message = f"{count:,} points are too many to tell apart, so each circle is a cell sized by its rows{averaged}."
        warnings += (ToolWarning(code="aggregated", message=message),)
    else:
        values = records(rows, "FROM points")

    shape = {"type": "geoshape", "stroke": BORDER, "strokeWidth": 0.5, "aria": False}
    circle = {"type": "circle", "size": 50 if count <= 300 else 12, "opacity": 0.75}
    layers = [
        {"data": load("world").data, "mark": shape | {"fill": LAND}},
        {"data": load("us_states").data, "mark": shape | {"filled": False, "strokeWidth": 0.3}},
        *([{"data": {"values": values}, "mark": circle, "encoding": encoding}] if values else []),
    ]
    title, credit = placing.title or (f"Points by {color.name}" if color else "Points"), ", ".join(CREDITS.values())
    spec = {
        "title": heading(title, credit),
        "width": WIDTH,
        "height": HEIGHT,
        "projection": _projection(rows, whole_world=placing.base == "world" or not count),
        "layer": layers,
    }
    return MapDrawing(spec=spec, title=title, rows=count, warnings=warnings, shows="points", credit=credit)


def _color(rows: Rows, color: Field) -> Json:
    encoding: Json = {"field": "color", "type": scale_type(color), "title": label(color.name)}
    if color.continuous:
        return encoding
    if (kinds := rows.one("SELECT count(DISTINCT [color]) FROM points")[0]) > MAX_COLORS:
        raise Mistake(f'"{color.name}" has more values than the {MAX_COLORS} colours. Group them in a SELECT.')
    return encoding | {"scale": {"scheme": "tableau20" if kinds > 10 else "tableau10"}}


def _cells(rows: Rows, color: Field | None) -> list[Json]:
    (span,) = rows.one("SELECT greatest(max(lat) - min(lat), max(lon) - min(lon), 1e-6) FROM points")
    cell = f"floor(lat / {span / _CELLS_ACROSS}), floor(lon / {span / _CELLS_ACROSS})"
    shade, groups = ("avg(color) AS color", cell) if color and color.kind == "number" else ("color", f"{cell}, color")
    middles = f"SELECT avg(lat) AS lat, avg(lon) AS lon, {shade}, count(*) AS rows FROM points GROUP BY {groups}"
    if len(values := records(rows, f"{middles} ORDER BY rows DESC")) > MAX_MARKS:
        raise Mistake(f"The map would have over {MAX_MARKS:,} circles. Leave out `color`, or sample in a SELECT.")
    return values


def _projection(rows: Rows, *, whole_world: bool) -> Json:
    south, north, *ends = rows.one("""
        SELECT min(lat), max(lat), min(lon), max(lon), min((lon + 360) % 360), max((lon + 360) % 360) FROM points""")
    if whole_world:
        return {"type": "equalEarth"}
    # Points on both sides of the date line lie closer together when counted from 0 to 360.
    west, east = min(ends[:2], ends[2:], key=lambda pair: pair[1] - pair[0])
    if east - west > 170 or max(north, -south) > 80:
        return {"type": "equalEarth"}
    margin = max(0.08 * max(east - west, north - south), 0.02 if east > west or north > south else 2)
    corners = [[west - margin, max(south - margin, -84)], [east + margin, min(north + margin, 84)]]
    return {
        "type": "mercator",
        "rotate": [-(west + east) / 2, 0, 0],
        "fit": {"type": "Feature", "properties": {}, "geometry": {"type": "MultiPoint", "coordinates": corners}},
        "clipExtent": [[0, 0], [WIDTH, HEIGHT]],
    }
