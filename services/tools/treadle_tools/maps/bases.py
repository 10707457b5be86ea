"""The base maps, and the names and codes that their regions go by."""

import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from anyascii import anyascii

from treadle_contracts.values import Json
from treadle_tools.charts.drawing import Drawing
from treadle_tools.maps.arguments import Base

WIDTH, HEIGHT = 760, 440
LAND, BORDER = "#e8eaed", "#b4bcc6"
CREDITS: dict[Base, str] = {"world": "Natural Earth", "us_states": "US Census Bureau"}

_OBJECTS: dict[Base, str] = {"world": "countries", "us_states": "states"}
_LAST_STATE = "56"
"""The FIPS codes after it are territories, for which the map of the states has no place."""
_ALSO_KNOWN_AS: dict[Base, dict[str, tuple[str, ...]]] = {
    "world": {
        "Cabo Verde": ("Cape Verde",),
        "Congo": ("Congo-Brazzaville", "Congo, Rep."),
        "Côte d'Ivoire": ("Ivory Coast",),
        "Dem. Rep. Congo": (
            "Democratic Republic of the Congo",
            "DR Congo",
            "DRC",
            "Congo-Kinshasa",
            "Congo, Dem. Rep.",
        ),
        "Egypt": ("Egypt, Arab Rep.",),
        "eSwatini": ("Swaziland",),
        "Hong Kong": ("Hong Kong SAR, China",),
        "Iran": ("Iran, Islamic Rep.",),
        "Kosovo": ("XK", "XKX"),
        "Laos": ("Lao PDR",),
        "Macao": ("Macau", "Macao SAR, China"),
        "Micronesia": ("Micronesia, Fed. Sts.",),
        "Myanmar": ("Burma",),
        "North Korea": ("Korea, Dem. People's Rep.",),
        "Palestine": ("West Bank and Gaza",),
        "South Korea": ("Republic of Korea", "Korea, Rep."),
        "Timor-Leste": ("East Timor",),
        "United Arab Emirates": ("UAE",),
        "United Kingdom": ("UK", "Great Britain"),
        "Vatican": ("Vatican City", "Holy See"),
        "Venezuela": ("Venezuela, RB",),
        "Yemen": ("Yemen, Rep.",),
    },
    "us_states": {"District of Columbia": ("Washington DC",)},
}


@dataclass(frozen=True, kw_only=True)
class MapDrawing(Drawing):
    shows: Literal["points", "world", "us_states"]
    credit: str


@dataclass(frozen=True)
class BaseMap:
    base: Base
    topology: Json

    @property
    def data(self) -> Json:
        """For Vega-Lite. Each shape has its region's name as `properties.name`."""
        return {"values": self.topology, "format": {"type": "topojson", "feature": _OBJECTS[self.base]}}

    def regions(self) -> dict[str, str]:
        """Each region's name, by the `key` of every way to write it."""
        found: dict[str, str] = {}
        for shape in self.topology["objects"][_OBJECTS[self.base]]["geometries"]:
            name, code = shape["properties"]["name"], shape.get("id")
            if self.base == "world" or code <= _LAST_STATE:
                for spelling in (name, *_ALSO_KNOWN_AS[self.base].get(name, ()), *self._iso_spellings(name, code)):
                    found.setdefault(key(spelling), name)
        return found

    def _iso_spellings(self, name: str, code: str | None) -> Iterator[str]:
        import pycountry

        if code and self.base == "world":
            yield from dict(pycountry.countries.get(numeric=code) or {}).values()
        elif code:
            states = pycountry.subdivisions.get(country_code="US")  # type: ignore[no-untyped-call]
            [iso] = (state.code for state in states if state.name == name)
            yield from (code, iso, iso.removeprefix("US-"))


def load(base: Base) -> BaseMap:
    packed = files(__package__).joinpath("atlas", f"{_OBJECTS[base]}.json.gz").read_bytes()
    return BaseMap(base, json.loads(gzip.decompress(packed)))


def key(spelling: str) -> str:
    """Blind to case, accents, punctuation, "the" and a code's leading zeros."""
    if number := re.fullmatch(r"\s*0*(\d+)(?:\.0*)?\s*", spelling):
        return number[1]
    words = re.findall(r"[a-z0-9]+", anyascii(spelling).lower().replace("&", " and "))
    return "".join("saint" if word == "st" and len(words) > 1 else word for word in words if word != "the") or spelling


def heading(title: str, credit: str) -> Json:
    return {"text": title, "subtitle": f"Base map: {credit}"}
