"""What the fabric knows that bears on a turn. The turn records it, so replay needs no fabric."""

from typing import Literal

from treadle_contracts.queries import Query
from treadle_contracts.routing import RuleInForce
from treadle_contracts.values import Value

Shelf = Literal["signals", "catalog", "patterns", "api_docs"]
"""In the order that they are served from a turn's budget."""


class Known(Value):
    shelf: Shelf
    id: str
    """Of the entry, observation, pattern or passage that it comes from."""
    text: str
    """As the model is to read it."""
    score: float

    @property
    def key(self) -> str:
        return f"{self.shelf}:{self.id}"


class Recollection(Value):
    known: tuple[Known, ...] = ()
    """On each shelf, the most useful first."""
    rules: tuple[RuleInForce, ...] = ()
    """Of two that clash, the first wins."""
    tools: tuple[str, ...] = ()
    """Of those asked about, the most relevant first."""
    warning: str | None = None
    """For the user, if some or all of it is missing."""


class Recall(Query[Recollection]):
    service = "fabric"
    name = "recall"

    text: str
    conversation_id: str
    datasets: tuple[str, ...] = ()
    """The ids of those attached to the conversation."""
    tools: tuple[str, ...] = ()
    """The agent's, if there are too many to show a model."""
    tokens: int
    """What all of `known` may take. With 0, only the tools are ranked."""
    seconds: float = 5
    """Whatever is not ready by then is left out."""
