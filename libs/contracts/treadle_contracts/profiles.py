"""What a table was measured to hold. Every count is exact."""

from typing import Literal

from pydantic import Field

from treadle_contracts.values import Value

ColumnKind = Literal["number", "time", "boolean", "text", "other"]
Flaw = Literal["empty", "mostly_null", "constant", "not_finite", "outliers", "blank", "spellings", "numbers_as_text"]


class Bin(Value):
    start: float | str
    end: float | str
    """The first value past it."""
    count: int


class Frequency(Value):
    value: str
    """As text, up to 100 characters."""
    count: int


class ColumnProfile(Value):
    name: str
    type: str
    kind: ColumnKind
    nulls: int
    distinct: int
    """Null is not counted."""
    min: int | float | str | None = None
    max: int | float | str | None = None
    mean: float | None = None
    deviation: float | None = None
    """The sample standard deviation."""
    quantiles: dict[str, float | str] = Field(default_factory=dict)
    """Of numbers and times: `p5`, `p25`, `p50`, `p75` and `p95`."""
    histogram: tuple[Bin, ...] = ()
    top_values: tuple[Frequency, ...] = ()
    flaws: dict[Flaw, int] = Field(default_factory=dict)
    """The number of rows that each concerns."""


class Profile(Value):
    rows: int
    duplicate_rows: int
    """Those that repeat an earlier row in every column."""
    columns: tuple[ColumnProfile, ...]
