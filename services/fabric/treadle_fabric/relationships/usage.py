"""Edges between datasets that are used together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from treadle_contracts.relationships import Edge, RelationshipType
from treadle_fabric.relationships.strength import decayed

WINDOW = 8
"""A dataset is paired with this many that were used after it, so a sweep over a thousand tables stays linear."""
DAY_WINDOW = 3
"""Over a day, only what was used just before and after says anything."""


class Use(NamedTuple):
    at: datetime
    dataset_id: str
    conversation_id: str
    user: str


def co_occurrences(uses: Sequence[Use]) -> Iterator[Edge]:
    """1 for each conversation that used both."""
    return _edges("co_occurrence", _pairs(uses, lambda use: use.conversation_id, WINDOW))


def user_affinities(uses: Sequence[Use]) -> Iterator[Edge]:
    """1 for each day on which one user took up both, in different conversations."""
    pairs = _pairs(uses, lambda use: (use.user, use.at.date()), DAY_WINDOW)
    return _edges("user_affinity", ((a, b) for a, b in pairs if a.conversation_id != b.conversation_id))


def _pairs(uses: Sequence[Use], occasion: Callable[[Use], Hashable], window: int) -> Iterator[tuple[Use, Use]]:
    firsts = defaultdict[Hashable, dict[str, Use]](dict)
    for use in sorted(uses):
        firsts[occasion(use)].setdefault(use.dataset_id, use)
    for by_dataset in firsts.values():
        ordered = list(by_dataset.values())
        for index, use in enumerate(ordered, 1):
            for later in ordered[index : index + window]:
                yield use, later


def _edges(type: RelationshipType, pairs: Iterable[tuple[Use, Use]]) -> Iterator[Edge]:
    """An edge is stated as of its latest evidence, so it changes only when the evidence does."""
    times = defaultdict[tuple[str, str], list[datetime]](list)
    for use, later in pairs:
        first, second = sorted((use.dataset_id, later.dataset_id))
        times[first, second].append(later.at)
    for (first, second), seen in times.items():
        latest = max(seen)
        yield Edge(type, first, second, round(sum(decayed(1, latest - at) for at in seen), 2), latest)
