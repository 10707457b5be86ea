"""An edge's strength is its evidence. One conversation, or a column name that only two tables have, is 1."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from treadle_contracts.relationships import Edge

HALF_LIFE = timedelta(days=30)
"""Work that recurs monthly keeps its edges."""
STALE = 0.1
"""What a single conversation comes to after 100 days, so that quarterly work still adds up."""
MAX_DEGREE = 16
"""For each type. It keeps the graph linear in the number of datasets."""


def decayed(strength: float, age: timedelta) -> float:
    return strength * math.pow(0.5, max(age / HALF_LIFE, 0))


def strength_at(edge: Edge, now: datetime) -> float:
    return decayed(edge.strength, now - edge.at) if edge.at else edge.strength


def stale_at(edge: Edge) -> datetime | None:
    return edge.at and edge.at + HALF_LIFE * math.log2(edge.strength / STALE)


def weight(strength: float) -> float:
    """From 0 to 1. The first evidence counts most."""
    return round(strength / (strength + 1), 3)


def strongest(edges: Iterable[Edge], now: datetime) -> Iterator[Edge]:
    """Of edges of one type, those that are not stale and for which both ends have room."""
    degrees = Counter[str]()
    for negated, edge in sorted((-strength_at(edge, now), edge) for edge in edges):
        if -negated > STALE and degrees[edge.first] < MAX_DEGREE and degrees[edge.second] < MAX_DEGREE:
            degrees[edge.first] += 1
            degrees[edge.second] += 1
            yield edge
