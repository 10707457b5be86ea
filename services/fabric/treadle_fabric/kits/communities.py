"""Finds the groups in a graph, and says why each member belongs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from types import MappingProxyType
from typing import TYPE_CHECKING

from treadle_contracts.relationships import Edge, RelationshipType
from treadle_fabric.relationships.strength import strength_at

if TYPE_CHECKING:
    from networkx import Graph

MIN_TIE = 1.5
"""More than one coincidence: a single conversation, even with a day in common, ties nothing."""
MIN_SIZE = 3
MAX_SIZE = 50
MAX_CUT = 0.15
"""A group is split if that cuts no more than this share of its ties, or if it is over `MAX_SIZE`."""

WORTH: Mapping[RelationshipType, tuple[float, float]] = MappingProxyType(
    {"lineage": (1.5, 1.5), "co_occurrence": (1, math.inf), "schema_affinity": (0.5, 1.5), "user_affinity": (0.25, 1)}
)
"""What a unit of strength adds to a tie, and the most that the type can add."""
_REASONS: Mapping[RelationshipType, str] = MappingProxyType(
    {
        "lineage": "Shares its lineage with",
        "co_occurrence": "Used in the same conversations as",
        "schema_affinity": "Has rare columns in common with",
        "user_affinity": "Used on the same days as",
    }
)

Pair = tuple[str, str]
Group = Mapping[str, tuple[RelationshipType, str]]
"""For each member, the best connected first: the type and the other end of its strongest edge within the group."""


def find_groups(edges: Iterable[Edge], now: datetime) -> list[Group]:
    """The same edges always give the same groups."""
    import networkx

    parts = defaultdict[Pair, dict[RelationshipType, float]](dict)
    for edge in edges:
        each, most = WORTH[edge.type]
        parts[edge.first, edge.second][edge.type] = min(each * strength_at(edge, now), most)
    ties = sorted((*pair, tie) for pair, by_type in parts.items() if (tie := sum(by_type.values())) >= MIN_TIE)
    # Nodes are numbers, since the order of a set of strings differs from process to process.
    ids = sorted({end for first, second, _ in ties for end in (first, second)})
    numbers = {id: number for number, id in enumerate(ids)}
    graph: Graph[int] = networkx.Graph()
    graph.add_weighted_edges_from((numbers[a], numbers[b], math.log1p(tie)) for a, b, tie in ties)
    found = (group for nodes in networkx.connected_components(graph) for group in _split(graph, nodes))
    return [_explained([(ids[a], ids[b]) for a, b in group.edges], parts) for group in found]


def reason(type: RelationshipType, other_name: str) -> str:
    return f"{_REASONS[type]} {other_name}."


def _split(graph: "Graph[int]", nodes: set[int]) -> Iterator["Graph[int]"]:
    """Louvain merges small groups in a large graph, so each community is looked at again by itself."""
    import networkx

    if len(nodes) < MIN_SIZE:
        return
    group: Graph[int] = networkx.Graph()
    group.add_edges_from((a, b, tie) for a in sorted(nodes) for b, tie in graph[a].items() if a < b and b in nodes)
    communities = networkx.community.louvain_communities(group, seed=0) if len(group) >= 2 * MIN_SIZE else []
    places = _settled(group, communities)
    cut = sum(edge["weight"] for a, b, edge in group.edges(data=True) if places.get(a) != places.get(b))
    if len(set(places.values())) > 1 and (len(group) > MAX_SIZE or cut <= MAX_CUT * group.size("weight")):
        sides = defaultdict[int, set[int]](set)
        for node, place in places.items():
            sides[place].add(node)
        for community in sides.values():
            yield from _split(group, community)
    elif len(group) >= MIN_SIZE:
        yield group


def _settled(group: "Graph[int]", communities: Iterable[set[int]]) -> dict[int, int]:
    """Each node moves to where most of its ties are. Louvain moves whole clumps, and so can strand one."""
    places = {node: place for place, community in enumerate(communities) for node in community}
    for node in sorted(places):
        pull = defaultdict[int, float](float, {places[node]: 0})
        for other, tie in group[node].items():
            pull[places[other]] += tie["weight"]
        places[node] = max(pull, key=pull.__getitem__)
    return places


def _explained(pairs: Iterable[Pair], parts: Mapping[Pair, Mapping[RelationshipType, float]]) -> Group:
    held = defaultdict[str, list[tuple[float, RelationshipType, str]]](list)
    for a, b in pairs:
        for type, worth in parts[min(a, b), max(a, b)].items():
            held[a].append((worth, type, b))
            held[b].append((worth, type, a))
    ranked = sorted(held, key=lambda id: (-sum(worth for worth, _, _ in held[id]), id))
    return {id: max(held[id])[1:] for id in ranked}
