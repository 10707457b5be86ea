"""A user's word outranks a dream's. It is decided here, so it holds even while a dream is under way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from treadle_contracts import kits as words
from treadle_contracts.effects import Failed
from treadle_contracts.kinds import Kind
from treadle_contracts.kits import MAX_MEMBERS, KitEvent, KitInput, NewMember
from treadle_contracts.problems import Refused, not_found
from treadle_contracts.threads import CommandRefused, Input, Recorded


@dataclass(frozen=True, kw_only=True)
class KitState:
    exists: bool = False
    pinned: bool = False
    deleted: bool = False
    members: frozenset[str] = frozenset()
    kept_in: frozenset[str] = frozenset()
    kept_out: frozenset[str] = frozenset()
    """What its owner added, and what its owner removed."""


def decide(kit: KitState, received: Input[KitInput]) -> list[KitEvent]:
    try:
        return _obey(kit, received)
    except Refused as refused:
        return [CommandRefused(command_id=received.id, problem=refused.problem)]


def _obey(kit: KitState, received: Input[KitInput]) -> list[KitEvent]:
    assert received.principal
    owner = received.principal.user
    match command := received.body:
        case Failed():
            raise Refused(500, command.cause, command.message)
        case words.CreateKit() | words.AddToKit() if command.problem:
            raise Refused.of(command.problem)
        case words.CreateKit() if not kit.exists:
            return [words.KitCreated(owner=owner, name=command.name, origin="user"), _added(kit, command.members)]
        case words.FindKit() if not kit.exists:
            return [words.KitCreated(owner=owner, name=command.name, origin="dream"), *_found(kit, command.members)]
        case words.FindKit():
            return _found(kit, () if kit.pinned or kit.deleted else command.members)
        case _ if not kit.exists or kit.deleted:
            raise not_found("kit")
        case words.AddToKit():
            return [_added(kit, command.members)]
        case words.RemoveFromKit(dataset_id=id) if id in kit.members:
            return [words.KitMembersRemoved(dataset_ids=(id,), by="user")]
        case words.ChangeKit():
            return [words.KitChanged(changes=command.changes)]
        case words.DeleteKit():
            return [words.KitDeleted()]
    raise not_found("member of this kit")


def _added(kit: KitState, members: Sequence[NewMember]) -> KitEvent:
    by_id = {member.dataset_id: member for member in members}
    if len(kit.members.union(by_id)) > MAX_MEMBERS:
        raise Refused(409, "kit_full", f"A kit holds {MAX_MEMBERS:,} datasets at most. Remove some, or make another.")
    return words.KitMembersAdded(members=tuple(by_id.values()), by="user")


def _found(kit: KitState, members: Sequence[NewMember]) -> list[KitEvent]:
    settled = kit.members | kit.kept_out
    added = tuple(member for member in members if member.dataset_id not in settled)
    left = () if kit.pinned or kit.deleted else kit.members - kit.kept_in - {member.dataset_id for member in members}
    removal = [words.KitMembersRemoved(dataset_ids=tuple(sorted(left)), by="dream")] if left else []
    return [words.KitMembersAdded(members=added, by="dream"), *removal]


def evolve(kit: KitState, recorded: Recorded[KitEvent]) -> KitState:
    match event := recorded.data:
        case words.KitCreated():
            return KitState(exists=True, pinned=event.origin == "user")
        case words.KitChanged() if event.changes.pinned is not None:
            return replace(kit, pinned=event.changes.pinned)
        case words.KitMembersAdded():
            ids = {member.dataset_id for member in event.members}
            kept_in = kit.kept_in | ids if event.by == "user" else kit.kept_in
            return replace(kit, members=kit.members | ids, kept_in=kept_in, kept_out=kit.kept_out - ids)
        case words.KitMembersRemoved():
            ids = set(event.dataset_ids)
            kept_out = kit.kept_out | ids if event.by == "user" else kit.kept_out
            return replace(kit, members=kit.members - ids, kept_in=kit.kept_in - ids, kept_out=kept_out)
        case words.KitDeleted():
            return replace(kit, deleted=True)
    return kit


KIT = Kind[KitState, KitInput, KitEvent](
    name="kit", initial=KitState(), inputs=KitInput, events=KitEvent, decide=decide, evolve=evolve
)
