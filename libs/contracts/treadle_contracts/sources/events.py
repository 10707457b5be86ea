"""The commands, effects and events of a source's thread."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.effects import Failed, Timer
from treadle_contracts.sources.definitions import Definition
from treadle_contracts.threads import CommandRefused, Commit, Thread
from treadle_contracts.values import Tagged, Value


def source_thread(tenant: str, name: str) -> Thread:
    return Thread.derive(tenant, "source", name)


class Compiled(Value):
    """A definition that is checked, and holds the endpoints of its OpenAPI document."""

    definition: Definition
    skipped: tuple[str, ...] = ()
    """What of the document was left out, and why."""


class RegisterSource(Tagged):
    type: Literal["register_source"] = "register_source"
    source: Compiled


class ChangeSource(Tagged):
    type: Literal["change_source"] = "change_source"
    source: Compiled


class DeleteSource(Tagged):
    type: Literal["delete_source"] = "delete_source"


class Probe(Timer):
    """A timer that, once due, asks the API whether it is there. So a probe costs the log one small commit."""

    type: Literal["probe"] = "probe"  # type: ignore[assignment]


class ProbeEnded(Tagged):
    type: Literal["probe_ended"] = "probe_ended"
    error: str | None = None


class ProbeSkipped(Tagged):
    """The source's rate left no turn for it, which says nothing of the API."""

    type: Literal["probe_skipped"] = "probe_skipped"


class SourceDefined(Tagged):
    type: Literal["source_defined"] = "source_defined"
    source: Compiled


class SourceProbed(Tagged):
    type: Literal["source_probed"] = "source_probed"
    error: str | None = None
    next_due_at: datetime


class ProbePostponed(Tagged):
    type: Literal["probe_postponed"] = "probe_postponed"
    next_due_at: datetime


class SourceDeleted(Tagged):
    type: Literal["source_deleted"] = "source_deleted"


SourceInput = Annotated[
    RegisterSource | ChangeSource | DeleteSource | ProbeEnded | ProbeSkipped | Failed, Field(discriminator="type")
]
SourceEvent = Annotated[
    SourceDefined | SourceProbed | ProbePostponed | SourceDeleted | CommandRefused, Field(discriminator="type")
]
SourceCommit = Commit[SourceInput, SourceEvent]
