"""Edges between datasets that share rare column names, and the keys that would join them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from treadle_contracts.intelligence import SIGNATURE_SIZE
from treadle_contracts.relationships import Edge

MAX_HOLDERS = 100
"""A name that more datasets have says nothing of any two."""
NEIGHBOURS = 4
"""Among a name's holders, in their order of age, a dataset is compared with this many on each side."""
MIN_STRENGTH = 0.25
"""One name, if at most 16 datasets have it."""
MIN_OVERLAP = 0.5
MAX_JOIN_KEYS = 5

_MEANINGLESS = re.compile(r"id|key|index|name|title|type|date|time|year|value|count|total|status|notes?|column\d+|.")
_KEY_LIKE = re.compile(r".+(id|key|code|number)")


class Field(NamedTuple):
    name: str
    signature: Sequence[int] = ()


@dataclass(frozen=True)
class Schema:
    id: str
    position: int
    fields: Mapping[str, Field]
    """By a spelling under which `CustomerID`, `customer_id` and the `id` of `customers` are the same."""

    @classmethod
    def of(cls, id: str, position: int, table: str, fields: Iterable[Field]) -> Self:
        own_key = _plain(re.sub(r"ies$", "y", table).removesuffix("s")) + "id"
        spelt = {own_key if (name := _plain(field.name)) == "id" else name: field for field in fields}
        return cls(id, position, {name: field for name, field in spelt.items() if not _MEANINGLESS.fullmatch(name)})


Holders = Mapping[str, Sequence[Schema]]


def holders_of(schemas: Iterable[Schema]) -> Holders:
    holders = defaultdict[str, list[Schema]](list)
    for schema in schemas:
        for name in schema.fields:
            holders[name].append(schema)
    return dict(holders)


def schema_affinities(schemas: Sequence[Schema], others: Holders) -> Iterator[Edge]:
    """Among `schemas`, and from them to `others`. Each name counts 1 / log2 of its holders, a confirmed key 1 more."""
    rarity: dict[str, float] = {}
    candidates: dict[tuple[str, str], tuple[Schema, Schema]] = {}
    own = {schema.id for schema in schemas}
    for name, mine in holders_of(schemas).items():
        if 2 <= len(mine) + len(theirs := others.get(name, ())) <= MAX_HOLDERS:
            holders = sorted((*mine, *theirs), key=lambda schema: schema.position)
            rarity[name] = 1 / math.log2(len(holders))
            for a, b in _neighbours(holders):
                if a.id in own or b.id in own:
                    first, second = (a, b) if a.id < b.id else (b, a)
                    candidates[first.id, second.id] = first, second
    for first, second in candidates.values():
        names = sorted(name for name in first.fields.keys() & second.fields.keys() if name in rarity)
        keys = sorted(_join_keys(first, second, names), key=lambda key: -(key[2] or 0))[:MAX_JOIN_KEYS]
        strength = sum(rarity[name] for name in names) + any(key[2] for key in keys)
        if strength >= MIN_STRENGTH:
            yield Edge("schema_affinity", first.id, second.id, round(strength, 2), None, tuple(keys))


def overlap(a: Sequence[int], b: Sequence[int]) -> float | None:
    """Below the lower of their cut-offs both signatures are whole, so there they are samples of the same values."""
    cut_off = min((signature[-1] for signature in (a, b) if len(signature) >= SIGNATURE_SIZE), default=math.inf)
    left, right = ({hash for hash in signature if hash <= cut_off} for signature in (a, b))
    return round(len(left & right) / min(len(left), len(right)), 2) if left and right else None


def _neighbours(holders: Sequence[Schema]) -> Iterator[tuple[Schema, Schema]]:
    """The oldest is compared with all, since a table that others refer to tends to come before them."""
    for index, schema in enumerate(holders, 1):
        for later in holders[index : index + NEIGHBOURS] if index > 1 else holders[1:]:
            yield schema, later


def _join_keys(first: Schema, second: Schema, names: Iterable[str]) -> Iterator[tuple[str, str, float | None]]:
    for name in names:
        left, right = first.fields[name], second.fields[name]
        shared = overlap(left.signature, right.signature) if left.signature and right.signature else None
        if _KEY_LIKE.fullmatch(name) if shared is None else shared >= MIN_OVERLAP:
            yield left.name, right.name, shared


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or "_"
