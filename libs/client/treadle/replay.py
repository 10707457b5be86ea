"""A thread rebuilt from its commits alone, by its own pure rules. No model or tool is called."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

from pydantic import ValidationError

from treadle.sdk import Frame
from treadle_contracts.conversations.events import ModelRequested
from treadle_contracts.display import display
from treadle_contracts.effects import Work
from treadle_contracts.kinds import Kind
from treadle_contracts.models import prompt_sha256
from treadle_contracts.threads import Commit, Recorded
from treadle_contracts.values import Json, Opaque


class ReplayError(Exception):
    pass


@dataclass(frozen=True)
class Pending:
    sequence: int
    work: Work


@dataclass(frozen=True)
class RebuiltRequest:
    sequence: int
    prompt_sha256: str
    """As it was recorded when the request was sent."""
    matches: bool
    body: Json | None


@dataclass(frozen=True)
class Replay:
    thread_id: str
    sequence: int
    last_sequence: int
    state: object
    pending: list[Pending]
    frames: list[Frame]
    requests: list[RebuiltRequest]


def replay(thread_id: str, commits: Sequence[Commit[Opaque, Opaque]], at: int | None = None) -> Replay:
    """The thread just after event `at`, by default its last."""
    kind = _kind_of(thread_id)
    events = _events(kind, commits)
    if at is not None and at > len(events):
        raise ReplayError(f"{thread_id} has no event {at}. Choose one up to {len(events)}.")
    taken = events[:at]

    state, requests = kind.initial, []
    for event in taken:
        state = kind.evolve(state, event)
        if isinstance(event.data, ModelRequested):
            body, recorded = kind.prompt(state, event), event.data.prompt_sha256
            matches = body is not None and prompt_sha256(body) == recorded
            requests.append(RebuiltRequest(event.sequence, recorded, matches, body))
    frames = [
        Frame(**dict(frame), cursor=f"{event.sequence}.{index}")
        for event in taken
        for index, frame in enumerate(display(event.data))
    ]
    pending = [Pending(sequence, work) for sequence, work in kind.pending(state).items()]
    return Replay(thread_id, len(taken), len(events), state, pending, frames, requests)


def _kind_of(thread_id: str) -> Kind[Any, Any, Any]:
    name, kinds = thread_id.partition("_")[0], entry_points(group="treadle.kinds")
    if name not in kinds.names:
        raise ReplayError(f"This Treadle has no rules for a {name} thread. Install the version that the server runs.")
    kind: Kind[Any, Any, Any] = kinds[name].load()
    return kind


def _events(kind: Kind[Any, Any, Any], commits: Sequence[Commit[Opaque, Opaque]]) -> list[Recorded[Any]]:
    try:
        return [kind.event_type.model_validate_json(event.model_dump_json()) for c in commits for event in c.events]
    except ValidationError as error:
        raise ReplayError(
            f"This Treadle cannot read one of the thread's events ({error.errors()[0]['msg']}). "
            "Install the version that the server runs."
        ) from error
