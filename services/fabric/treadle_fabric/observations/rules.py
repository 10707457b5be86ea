"""An observation's thread. It gathers evidence, and purges its past whenever any of its words must go."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from treadle_contracts import observations
from treadle_contracts.effects import Done, Failed, Purge, Work
from treadle_contracts.kinds import Kind
from treadle_contracts.observations import Evidence, Link, ObservationEvent, ObservationInput, Observe, Subject
from treadle_contracts.problems import not_found
from treadle_contracts.threads import CommandRefused, Input, Recorded, Thread

SAID, INFERRED = 0.8, 0.3
"""The weight of one piece of evidence: what a user said outright, and what was inferred from events."""


@dataclass(frozen=True)
class State:
    user: str = ""
    subject: Subject | None = None
    """None before it begins, and once it is erased."""
    evidence: tuple[Evidence, ...] = ()
    purge: int | None = None


def new_thread(tenant: str, user: str, sighting: Observe) -> Thread:
    """Named for its first evidence, so what is seen anew after a deletion is another observation."""
    first = sighting.evidence[0]
    return Thread.derive(tenant, "observation", user, sighting.subject.key, first.thread, str(first.sequence))


def decide(state: State, received: Input[Any]) -> list[ObservationEvent]:
    match body := received.body:
        case Done() | Failed() if received.effect:
            return [observations.ObservationPurged()] if received.effect == state.purge else []
        case Observe() if received.principal and (state.subject or not state.user):
            had = {(each.thread, each.sequence) for each in state.evidence}
            new = [each for each in body.evidence if (each.thread, each.sequence) not in had]
            return [_observed(received.principal.user, state.subject or body.subject, state.evidence, new)]
        case observations.RetractEvidence() if state.subject:
            if left := [each for each in state.evidence if each.thread != body.conversation_id]:
                return [_observed(state.user, state.subject, (), left).model_copy(update={"afresh": True})]
            return [observations.ObservationErased(user=state.user, key=state.subject.key, links=())]
        case observations.EraseObservation() if state.subject:
            links = tuple(Link(thread=each.thread, sequence=each.sequence) for each in state.evidence)
            return [observations.ObservationErased(user=state.user, key=state.subject.key, links=links)]
    return [CommandRefused(command_id=received.id, problem=not_found("observation").problem)] if state.user else []


def _observed(user: str, subject: Subject, old: Sequence[Evidence], new: Sequence[Evidence]) -> observations.Observed:
    """The newest wording wins, and only evidence in those words adds confidence.

    An embedding puts a statement as near to its opposite as to its paraphrase, so other wordings prove nothing.
    """
    *_, newest = evidence = sorted((*old, *new), key=lambda each: (each.at, each.sequence))
    agreeing = sum(_words(each.text) == _words(newest.text) for each in evidence)
    doubt = (1 - (SAID if subject.category == "correction" else INFERRED)) ** agreeing
    confidence = min(round(1 - doubt, 2), 0.99)
    return observations.Observed(
        user=user, subject=subject, text=newest.text, stated_at=newest.at, confidence=confidence, evidence=tuple(new)
    )


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def evolve(state: State, recorded: Recorded[ObservationEvent]) -> State:
    match event := recorded.data:
        case observations.Observed(afresh=True):
            return State(event.user, event.subject, event.evidence, purge=recorded.sequence)
        case observations.Observed():
            return State(event.user, event.subject, (*state.evidence, *event.evidence), state.purge)
        case observations.ObservationErased():
            return State(event.user, purge=recorded.sequence)
        case observations.ObservationPurged():
            return replace(state, purge=None)
    return state


def pending(state: State) -> Mapping[int, Work]:
    return {state.purge: Purge()} if state.purge else {}


OBSERVATION = Kind[State, Any, ObservationEvent](
    name="observation",
    initial=State(),
    inputs=ObservationInput,
    events=ObservationEvent,
    decide=decide,
    evolve=evolve,
    pending=pending,
)
