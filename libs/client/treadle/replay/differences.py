"""Where two JSON values differ, field by field."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from treadle_contracts.values import Json

_ABSENT = object()


@dataclass(frozen=True)
class Difference:
    path: str
    values: Json
    """By the name of each side. A side that lacks the field is left out."""


def differences(sides: Json, path: str = "") -> Iterator[Difference]:
    """`sides` holds the two values, each under its name."""
    match tuple(sides.values()):
        case dict(one), dict(other) if one.get("type") == other.get("type"):
            # Values of different types have no fields in common that are worth comparing.
            for field in one | other:
                pair = one.get(field, _ABSENT), other.get(field, _ABSENT)
                yield from differences(dict(zip(sides, pair, strict=True)), f"{path}.{field}" if path else field)
        case list(one), list(other):
            for index, pair in enumerate(zip_longest(one, other, fillvalue=_ABSENT)):
                yield from differences(dict(zip(sides, pair, strict=True)), f"{path}[{index}]")
        case one, other if one != other or isinstance(one, bool) != isinstance(other, bool):
            yield Difference(path, {name: value for name, value in sides.items() if value is not _ABSENT})
