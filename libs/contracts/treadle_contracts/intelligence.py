"""What is known of a dataset beyond its columns' names and types. Its thread records it."""

from typing import Literal

from treadle_contracts.values import Value

Role = Literal["identifier", "measure", "category", "timestamp", "text", "geographic"]
SIGNATURE_SIZE = 64


class ColumnInsight(Value):
    name: str
    role: Role
    distinct: int
    """How many different values it has. In a large table, those of the sample or, for a key, of the first rows."""
    unique: bool = False
    """No value was seen twice."""
    signature: tuple[int, ...] = ()
    """Of a likely key: the `SIGNATURE_SIZE` smallest hashes of its different values as text, in ascending order."""


class QualityWarning(Value):
    code: str
    message: str


class Intelligence(Value):
    columns: tuple[ColumnInsight, ...]
    warnings: tuple[QualityWarning, ...] = ()
    suggestions: tuple[str, ...] = ()
    """Analyses that its columns allow."""
    summary: str
    """What it holds, in words that a search by meaning can match. It leaves out the table's name, which may change."""
    domain: str | None = None
    sampled_rows: int | None = None
    """How many rows the roles and warnings rest on, if not all."""
