"""Pictures of data."""

from typing import Literal

from treadle_contracts.cards.base import CardData
from treadle_contracts.cards.files import OfferedFile


class Figure(CardData):
    title: str
    svg: OfferedFile
    png: OfferedFile
    rows: int
    """How many of the data's rows it stands for."""


class Chart(Figure):
    """A chart, as two image files."""

    card_type = "chart"


class MapDisplay(Figure):
    """A map of points or regions, as two image files."""

    card_type = "map_display"

    shows: Literal["points", "world", "us_states"]
    credit: str
    """For the base map."""
