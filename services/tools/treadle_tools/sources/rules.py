"""A source holds its latest definition, and always waits for its next probe."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from treadle_contracts.effects import Failed, Work
from treadle_contracts.kinds import Kind
from treadle_contracts.problems import Refused
from treadle_contracts.sources import events as words
from treadle_contracts.sources.events import Compiled, SourceEvent, SourceInput
from treadle_contracts.sources.views import Health, no_such_source
from treadle_contracts.threads import CommandRefused, Input, Recorded

DOWN_AFTER = 3
RECHECK_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class Registration:
    source: Compiled | None = None
    health: Health = field(default_factory=Health)
    probes: Mapping[int, words.Probe] = field(default_factory=dict)


def decide(registration: Registration, received: Input[SourceInput]) -> list[SourceEvent]:
    if received.effect and received.effect not in registration.probes:
        return []
    match received.body:
        case words.ProbeEnded(error=error) | Failed(message=error) if received.effect:
            return [words.SourceProbed(error=error, next_due_at=_next_probe(registration, error, received.at))]
        case words.ProbeSkipped() if received.effect:
            return [words.ProbePostponed(next_due_at=received.at + timedelta(seconds=RECHECK_SECONDS))]
        case Failed(cause=cause, message=message):
            refused = Refused(500, cause, message)
        case words.RegisterSource() if registration.source:
            refused = Refused(409, "source_exists", "A source has this name already. Change it, or choose another.")
        case words.ChangeSource() | words.DeleteSource() if not registration.source:
            refused = no_such_source()
        case words.RegisterSource(source=source) | words.ChangeSource(source=source):
            return [words.SourceDefined(source=source)]
        case words.DeleteSource():
            return [words.SourceDeleted()]
        case _:
            return []
    return [CommandRefused(command_id=received.id, problem=refused.problem)]


def _next_probe(registration: Registration, error: str | None, now: datetime) -> datetime:
    """After a failure it comes sooner, and then less and less so."""
    assert registration.source
    seconds = registration.source.definition.probe.every_seconds
    if error:
        seconds = min(seconds, RECHECK_SECONDS << min(registration.health.consecutive_failures, 20))
    return now + timedelta(seconds=seconds)


def evolve(registration: Registration, recorded: Recorded[SourceEvent]) -> Registration:
    match event := recorded.data:
        case words.SourceDefined(source=source):
            at_once = {recorded.sequence: words.Probe(due_at=recorded.at)}
            return Registration(source=source, probes=at_once if source.definition.probe.every_seconds else {})
        case words.SourceProbed(error=error):
            failures = registration.health.consecutive_failures + 1 if error else 0
            health = Health(
                status="down" if failures >= DOWN_AFTER else "degraded" if failures else "healthy",
                consecutive_failures=failures,
                last_error=error or registration.health.last_error,
                probed_at=recorded.at,
            )
            probes = {recorded.sequence: words.Probe(due_at=event.next_due_at)}
            return replace(registration, health=health, probes=probes)
        case words.ProbePostponed():
            return replace(registration, probes={recorded.sequence: words.Probe(due_at=event.next_due_at)})
        case words.SourceDeleted():
            return Registration()
    return registration


def pending(registration: Registration) -> Mapping[int, Work]:
    return registration.probes


SOURCE = Kind[Registration, SourceInput, SourceEvent](
    name="source",
    initial=Registration(),
    inputs=SourceInput,
    events=SourceEvent,
    decide=decide,
    evolve=evolve,
    pending=pending,
)
