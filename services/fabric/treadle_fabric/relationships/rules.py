"""A batch of changes to the graph is recorded as it comes."""

from treadle_contracts.kinds import Kind
from treadle_contracts.relationships import ChangeGraph, GraphChanged, GraphInput
from treadle_contracts.threads import Input, Recorded


def decide(_begun: bool, received: Input[GraphInput]) -> list[GraphChanged]:
    return [GraphChanged(change=received.body.change)] if isinstance(received.body, ChangeGraph) else []


def evolve(_begun: bool, _recorded: Recorded[GraphChanged]) -> bool:
    return True


GRAPH = Kind[bool, GraphInput, GraphChanged](
    name="graph", initial=False, inputs=GraphInput, events=GraphChanged, decide=decide, evolve=evolve
)
