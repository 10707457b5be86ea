"""An observation is one statement about how a user works, with the events that it rests on."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.effects import Done, Failed
from treadle_contracts.queries import Query
from treadle_contracts.threads import CommandRefused, Commit
from treadle_contracts.values import Page, Tagged, Value

Category = Literal["domain", "workflow", "data_preference", "correction", "temporal", "friction", "policy_violation"]
FailureMode = Literal[
    "malformed_call", "invalid_arguments", "missing_data", "ambiguous_reference",
    "empty_result", "partial_result", "join_mismatch", "join_fan_out", "poor_data", "stale_data",
    "tool_failure", "resource_limit", "model_failure", "budget_exhausted",
    "forbidden_action", "unwanted_action", "failed_check", "wrong_answer",
]  # fmt: skip


class Link(Value):
    """Names an event."""

    thread: str
    sequence: int


class Evidence(Link):
    at: datetime
    text: str
    """What this event was taken to say."""


class Subject(Value):
    """What an observation is about. It holds none of the user's words."""

    category: Category
    failure_mode: FailureMode | None = None
    key: str = ""
    """A user's evidence with one key makes one observation. Free text has none, and merges by meaning."""


class Observe(Tagged):
    type: Literal["observe"] = "observe"
    subject: Subject
    evidence: tuple[Evidence, ...]


class RetractEvidence(Tagged):
    type: Literal["retract_evidence"] = "retract_evidence"
    conversation_id: str


class EraseObservation(Tagged):
    type: Literal["erase_observation"] = "erase_observation"


class Observed(Tagged):
    type: Literal["observed"] = "observed"
    user: str
    subject: Subject
    text: str
    stated_at: datetime
    confidence: float
    evidence: tuple[Evidence, ...]
    """What is new."""
    afresh: bool = False
    """`evidence` is all that is left, and the events before this one are purged."""


class ObservationErased(Tagged):
    """The tombstone. It names its evidence, so that the same events never bring the observation back."""

    type: Literal["observation_erased"] = "observation_erased"
    user: str
    key: str
    links: tuple[Link, ...]


class ObservationPurged(Tagged):
    type: Literal["observation_purged"] = "observation_purged"


ObservationInput = Annotated[Observe | RetractEvidence | EraseObservation | Done | Failed, Field(discriminator="type")]
ObservationEvent = Annotated[
    Observed | ObservationErased | ObservationPurged | CommandRefused, Field(discriminator="type")
]
ObservationCommit = Commit[ObservationInput, ObservationEvent]


class Observation(Value):
    id: str
    category: Category
    failure_mode: FailureMode | None = None
    text: str
    confidence: float
    evidence_count: int
    evidence: tuple[Evidence, ...]
    """The newest 20, oldest first."""


class ListObservations(Query[Page[Observation]]):
    """The principal's own, the last changed first."""

    service = "fabric"
    name = "list_observations"

    id: str | None = None
    category: Category | None = None
    cursor: int | None = None
    limit: int = 100
