"""Bins of one round width, for histograms."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Self


@dataclass(frozen=True)
class Bins:
    first: int
    """Where the first one starts, in widths from zero."""
    width: Decimal
    count: int

    @classmethod
    def over(cls, low: float, high: float, about: int, *, whole: bool = False, unit: int = 1) -> Self:
        """The width is 1, 2 or 5 times a power of ten, in `unit`s. With `whole` it is at least one."""
        start, end = Decimal(repr(low)), Decimal(repr(high))
        least = max((end - start) / about / unit, Decimal(whole)) or Decimal(1)
        width = unit * next(each for m in (1, 2, 5, 10) if (each := Decimal(m).scaleb(least.adjusted())) >= least)
        first = math.floor(start / width)
        return cls(first, width, math.floor(end / width) - first + 1)

    @classmethod
    def over_time(cls, low: float, high: float, about: int, *, dates: bool) -> Self:
        """Of whole days, hours, minutes or seconds."""
        unit = next((unit for unit in (86400, 3600, 60) if dates or high - low > about * unit / 2), 1)
        return cls.over(low, high, about, whole=True, unit=unit)

    def edge(self, place: int) -> float:
        return float((self.first + place) * self.width)

    def place_of(self, number: str) -> str:
        """SQL. The rounding keeps 0.3 out of the bin before it, though 0.3 / 0.1 is just under 3."""
        place = f"floor(round(({number} - {self.edge(0)!r}::DOUBLE) / {float(self.width)!r}::DOUBLE, 9))"
        return f"least(greatest({place}, 0), {self.count - 1})::INTEGER"
