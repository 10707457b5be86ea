"""How datasets bear on each other."""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from treadle_contracts.effects import Failed
from treadle_contracts.queries import Query
from treadle_contracts.threads import Commit
from treadle_contracts.values import Page, Tagged, Value

RelationshipType = Literal["co_occurrence", "lineage", "schema_affinity", "user_affinity"]


class Edge(NamedTuple):
    """A tuple, since a dream records them by the hundred thousand. `first` sorts before `second`."""

    type: RelationshipType
    first: str
    second: str
    strength: float
    at: datetime | None = None
    """Of its latest evidence, from when its strength decays. None for what stays true."""
    join_keys: tuple[tuple[str, str, float | None], ...] = ()
    """A column of each, and how far their values overlap."""

    @property
    def key(self) -> tuple[RelationshipType, str, str]:
        return self.type, self.first, self.second


class GraphChange(Value):
    audience: str
    """The user who may see these edges, or an empty string for the whole tenant."""
    put: tuple[Edge, ...] = ()
    pruned: tuple[tuple[RelationshipType, str, str], ...] = ()
    basis: str | None = None
    """On the audience's last batch: a digest of all that its edges were drawn from."""
    until: int
    """The dream's."""


class ChangeGraph(Tagged):
    """Each batch is a `graph` thread of its own, so no thread grows for ever. The log's order is theirs."""

    type: Literal["change_graph"] = "change_graph"
    change: GraphChange


class GraphChanged(Tagged):
    type: Literal["graph_changed"] = "graph_changed"
    change: GraphChange


GraphInput = Annotated[ChangeGraph | Failed, Field(discriminator="type")]
GraphCommit = Commit[GraphInput, GraphChanged]


class JoinKey(Value):
    column: str
    other_column: str
    overlap: float | None
    """The estimated share of the smaller column's values that the other has. None if only the names suggest it."""


class Relationship(Value):
    dataset_id: str
    name: str
    """Of the other dataset."""
    type: RelationshipType
    weight: float
    """From 0 to 1."""
    role: Literal["source", "product"] | None = None
    """In `lineage`, what the other dataset is to this one."""
    join_keys: tuple[JoinKey, ...] = ()


class ListRelationships(Query[Page[Relationship]]):
    """The weightiest first."""

    service = "fabric"
    name = "list_relationships"

    dataset_id: str
    cursor: int = 0
    limit: int = 100
