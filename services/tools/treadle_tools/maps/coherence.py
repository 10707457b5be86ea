"""Finds coordinates that cannot be right. It reads the view `given`, and the table `points` of those that are drawn."""

import re
from collections.abc import Iterator

from treadle_contracts.tools import ToolWarning
from treadle_tools.parquet import Field, Rows

DRAWABLE = "abs(lat) <= 90 AND lon BETWEEN -180 AND 360 AND NOT (lat = 0 AND lon = 0)"
_FAR_KM = 500
_POLAR = 65


def incoherence(rows: Rows, latitude: Field, longitude: Field) -> tuple[ToolWarning, ...]:
    messages = (*_impossible(rows), *_swapped(rows, latitude, longitude), *_far(rows))
    return tuple(ToolWarning(code="geo_incoherence", message=message) for message in messages)


def _impossible(rows: Rows) -> Iterator[str]:
    outside, swappable, zeros = rows.one("""
        SELECT count_if(abs(lat) > 90 OR lon NOT BETWEEN -180 AND 360),
            count_if(abs(lat) > 90 AND abs(lat) <= 180 AND abs(lon) <= 90), count_if(lat = 0 AND lon = 0)
        FROM given WHERE lat NOT NULL AND lon NOT NULL""")
    if outside:
        swapped = f" With latitude and longitude swapped, {swappable:,} of them would be in range." * bool(swappable)
        yield f"Rows left out because their degrees are out of range: {outside:,}.{swapped}"
    if zeros:
        yield f"Rows left out because they are at 0, 0, which usually stands for an unknown place: {zeros:,}."


def _swapped(rows: Rows, latitude: Field, longitude: Field) -> Iterator[str]:
    (polar,) = rows.one(
        f"SELECT avg((lat < -{_POLAR} OR lat > 72)::INTEGER * (abs(lon) < {_POLAR})::INTEGER) FROM points"
    )
    if re.search("lon|lng", latitude.name, re.IGNORECASE) and re.search("lat", longitude.name, re.IGNORECASE):
        yield f'Latitude and longitude look swapped, since "{latitude.name}" was given as the latitude.'
    elif polar and polar > 0.5:
        yield "Most points are near a pole, and would not be with latitude and longitude swapped."


def _far(rows: Rows) -> Iterator[str]:
    count, lat, lon = rows.one("SELECT count(*), quantile_disc(lat, 0.5), quantile_disc(lon, 0.5) FROM points")
    if count < 4:
        return

    def km(north: str, east: str) -> str:
        """From the middle point, along a great circle."""
        level = f"cos(radians({north})) * cos(radians({lat})) * cos(radians({east} - ({lon})))"
        return f"6371 * acos(greatest(-1, least(1, sin(radians({north})) * sin(radians({lat})) + {level})))"

    (usual,) = rows.one(f"SELECT quantile_disc({km('lat', 'lon')}, {min(0.9, (count - 1.5) / count)}) FROM points")
    limit = max(10 * usual, _FAR_KM)
    far, swappable, example = rows.one(f"""
        SELECT count(*), count_if({km("lon", "lat")} <= {limit}), arg_max(lat || ', ' || lon, {km("lat", "lon")})
        FROM points WHERE {km("lat", "lon")} > {limit}""")
    if far:
        swapped = f" With latitude and longitude swapped, {swappable:,} of them would not be." * bool(swappable)
        yield f"Points over {limit:,.0f} km from the middle of the rest, such as {example}: {far:,}.{swapped}"
