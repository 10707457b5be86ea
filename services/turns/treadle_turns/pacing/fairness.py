"""Whose call goes next. A call is measured in seconds: its share of a minute of the provider's limit."""

from collections.abc import Sequence

from pydantic import Field

from treadle_contracts.models import ModelChoice
from treadle_contracts.values import Value

BURST_SECONDS = 6
"""How far ahead of the steady rate calls may run, so that an idle provider makes nobody wait."""
BATCH_PATIENCE_SECONDS = 60
"""After this, batch work takes its tenant's share like chat, so that another tenant's chat cannot starve it."""
SILENCE_SECONDS = 3
"""A replica that has not asked for this long is taken for dead, and its calls lose their places."""


class Call(Value):
    id: str
    tenant: str
    batch: bool
    seconds: float
    since: float


class Asker(Value):
    """What one replica last said."""

    at: float
    waiting: tuple[Call, ...]
    admitted: tuple[str, ...] = ()
    """Let through while another replica was asking."""


class Line(Value):
    busy_until: float = 0
    """When the calls let through so far will have been paid off at the steady rate."""
    served: dict[str, float] = Field(default_factory=dict)
    """The seconds that each tenant has had. The one with the fewest goes next."""
    level: float = 0
    """What the tenant served last had had. One that has been idle starts from here, and so saves up nothing."""
    askers: dict[str, Asker] = Field(default_factory=dict)


def seconds_of(model: ModelChoice, tokens: int) -> float:
    """By whichever limit the call takes more of."""
    shares = ((1, model.requests_per_minute), (tokens, model.tokens_per_minute))
    return 60 * min(max((used / limit for used, limit in shares if limit), default=0), 1)


def ask(line: Line, replica: str, calls: Sequence[Call], now: float) -> tuple[Line, tuple[str, ...]]:
    """Put a replica's calls in place of those it had waiting, let through all that fit, and return its own of those."""
    askers = {name: asker for name, asker in line.askers.items() if asker.at > now - SILENCE_SECONDS}
    admitted = askers[replica].admitted if replica in askers else ()
    askers[replica] = Asker(at=now, waiting=tuple(c for c in calls if c.id not in admitted), admitted=admitted)
    line = _admit(line.model_copy(update={"askers": askers}), now)
    askers, mine = dict(line.askers), line.askers[replica]
    if mine.waiting:
        askers[replica] = mine.model_copy(update={"admitted": ()})
    else:
        del askers[replica]
    return line.model_copy(update={"askers": askers}), mine.admitted


def corrected(line: Line, tenant: str, seconds: float) -> Line:
    """A call turned out to take this much more than was thought, or less."""
    served = line.served | {tenant: line.served.get(tenant, line.level) + seconds}
    return line.model_copy(update={"busy_until": line.busy_until + seconds, "served": served})


def _admit(line: Line, now: float) -> Line:
    busy_until = max(line.busy_until, now)
    served, level = (dict(line.served), line.level) if line.busy_until > now else ({}, 0.0)
    waiting = {(name, call.id): call for name, asker in line.askers.items() for call in asker.waiting}

    def rank(place: tuple[str, str]) -> tuple[bool, float, bool, float]:
        call = waiting[place]
        yields = call.batch and now - call.since < BATCH_PATIENCE_SECONDS
        return yields, served.get(call.tenant, 0), call.batch, call.since

    while waiting and busy_until < now + BURST_SECONDS:
        call = waiting.pop(min(waiting, key=rank))
        level = max(level, served.get(call.tenant, 0))
        served[call.tenant], busy_until = level + call.seconds, busy_until + call.seconds
    askers = {
        name: Asker(
            at=asker.at,
            waiting=tuple(call for call in asker.waiting if (name, call.id) in waiting),
            admitted=(*asker.admitted, *(call.id for call in asker.waiting if (name, call.id) not in waiting)),
        )
        for name, asker in line.askers.items()
    }
    return Line(busy_until=busy_until, served=served, level=level, askers=askers)
