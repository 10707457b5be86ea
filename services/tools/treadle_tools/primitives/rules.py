"""A primitive only gains versions. One that is registered never changes, except to be retired."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from treadle_contracts.effects import Done, Failed, Work
from treadle_contracts.kinds import Kind
from treadle_contracts.primitives import events as words
from treadle_contracts.primitives.definitions import Version
from treadle_contracts.primitives.events import PrimitiveEvent, PrimitiveInput
from treadle_contracts.primitives.views import no_such_primitive
from treadle_contracts.problems import Refused
from treadle_contracts.threads import CommandRefused, Input, Recorded

MAX_LIVE_VERSIONS = 20
"""Each is a spec in every turn's recorded configuration."""


@dataclass(frozen=True, kw_only=True)
class History:
    versions: tuple[Version, ...] = ()
    offers: tuple[int, ...] = ()
    """The changes that the tool registry has yet to follow."""

    @property
    def live(self) -> tuple[Version, ...]:
        return tuple(version for version in self.versions if not version.retired_at)

    @property
    def callable(self) -> dict[str, Version]:
        """By tool name. The plain name stands for the latest that is not retired."""
        plain = {version.contract.name: version for version in self.live[-1:]}
        return plain | {version.pinned_name: version for version in self.live}


def decide(history: History, received: Input[PrimitiveInput]) -> list[PrimitiveEvent]:
    try:
        match body := received.body:
            case Done() | Failed() if received.effect:
                error = body.message if isinstance(body, Failed) else None
                ended = words.OfferEnded(effect=received.effect, error=error)
                return [ended] if received.effect in history.offers else []
            case words.RegisterPrimitive():
                return [_register(history, body, received)]
            case words.RetirePrimitive() if received.principal:
                return [_retire(history, body.version, received.principal.user)]
            case Failed():
                raise Refused(500, body.cause, body.message)
    except Refused as refused:
        return [CommandRefused(command_id=received.id, problem=refused.problem)]
    return []


def _register(history: History, command: words.RegisterPrimitive, received: Input[PrimitiveInput]) -> PrimitiveEvent:
    name, live, number = command.implementation.contract.name, history.live, len(history.versions) + 1
    if live and live[-1].digest == command.implementation.digest:
        raise Refused(409, "already_registered", f"This code is registered already, as {live[-1].pinned_name}.")
    if live and not command.new_version:
        detail = f"There is a primitive named {name}. Set new_version to succeed it, or give another name."
        raise Refused(409, "primitive_exists", detail)
    if len(live) >= MAX_LIVE_VERSIONS:
        raise Refused(409, "too_many_versions", f"{name} has {len(live)} versions in use. Retire one first.")
    version = Version(
        **dict(command.implementation),
        number=number,
        pinned_name=f"{name}-v{number}",
        provenance=command.provenance,
        registered_at=received.at,
    )
    return words.PrimitiveRegistered(version=version)


def _retire(history: History, number: int | None, user: str) -> PrimitiveEvent:
    if not history.versions:
        raise no_such_primitive()
    if number and number > len(history.versions):
        raise Refused(404, "not_found", f"There is no version {number}. The last is {len(history.versions)}.")
    if not (retired := tuple(version.number for version in history.live if number in (None, version.number))):
        raise Refused(409, "already_retired", "This is retired already.")
    left = [version.summary() for version in history.live if version.number not in retired]
    return words.PrimitiveRetired(versions=retired, by=user, current=left[-1] if left else None)


def evolve(history: History, recorded: Recorded[PrimitiveEvent]) -> History:
    match event := recorded.data:
        case words.PrimitiveRegistered():
            versions = (*history.versions, event.version)
        case words.PrimitiveRetired():
            versions = tuple(
                version.model_copy(update={"retired_at": recorded.at}) if version.number in event.versions else version
                for version in history.versions
            )
        case words.OfferEnded():
            return replace(history, offers=tuple(offer for offer in history.offers if offer != event.effect))
        case _:
            return history
    return History(versions=versions, offers=(*history.offers, recorded.sequence))


def pending(history: History) -> Mapping[int, Work]:
    return dict.fromkeys(history.offers, words.OfferPrimitive())


PRIMITIVE = Kind[History, PrimitiveInput, PrimitiveEvent](
    name="primitive",
    initial=History(),
    inputs=PrimitiveInput,
    events=PrimitiveEvent,
    decide=decide,
    evolve=evolve,
    pending=pending,
)
