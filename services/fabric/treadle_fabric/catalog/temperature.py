"""How much an entry is in use, from 0 to 100. docs/catalog.md gives the reason for each figure."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from math import log1p

HOT, WARM, COOL = 70, 30, 5
HALF_LIFE = timedelta(days=14)
WINDOW = timedelta(days=90)
"""Uses before this are not counted. By then recency alone has brought any entry to 1."""
_FULL_FREQUENCY = 20
_FULL_BREADTH = 4


@dataclass(frozen=True, kw_only=True)
class Usage:
    last_at: datetime
    """Its last use, or when it was made."""
    calls: int = 0
    conversations: int = 0
    users: int = 0


def temperature(usage: Usage, now: datetime) -> int:
    """Recency multiplies the rest, so whatever is left alone goes cold, however much it was once used."""
    recency: float = 0.5 ** max((now - usage.last_at) / HALF_LIFE, 0)
    frequency = min(log1p(usage.calls) / log1p(_FULL_FREQUENCY), 1)
    breadth = min(max(usage.conversations + usage.users - 2, 0) / _FULL_BREADTH, 1)
    return round(recency * (50 + 30 * frequency + 20 * breadth))
