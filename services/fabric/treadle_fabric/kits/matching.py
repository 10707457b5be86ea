"""Which of a dream's groups are kits that the user has already."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from treadle_fabric.kits.communities import MIN_SIZE


@dataclass(frozen=True, kw_only=True)
class KnownKit:
    id: str
    settled: bool
    """Pinned or deleted, and so not a dream's to change."""
    members: set[str] = field(default_factory=set)
    kept_in: set[str] = field(default_factory=set)
    kept_out: set[str] = field(default_factory=set)
    former: set[str] = field(default_factory=set)
    """Those that a dream took out."""

    @property
    def likeness(self) -> set[str]:
        """What it is known by. One that came apart is known by all that it ever held, and so can come back."""
        return self.members | self.kept_out | (set() if self.members - self.kept_in else self.former)


def match(groups: Sequence[Collection[str]], kits: Sequence[KnownKit]) -> Iterator[tuple[KnownKit | None, list[str]]]:
    """Each kit whose members should change, and None for each new one, with all the members that it should have."""
    holders = defaultdict[str, list[int]](list)
    sizes = []
    for number, kit in enumerate(kits):
        sizes.append(len(likeness := kit.likeness))
        for id in likeness:
            holders[id].append(number)
    overlaps = [Counter(number for id in group for number in holders.get(id, ())) for group in groups]

    heirs: dict[int, int] = {}
    unmatched = dict(enumerate(groups))
    pairs = [(-shared, place, number) for place, counts in enumerate(overlaps) for number, shared in counts.items()]
    for negated, place, number in sorted(pairs):
        alike = -negated * 2 > min(len(groups[place]), sizes[number])
        if alike and place in unmatched and number not in heirs and not kits[number].settled:
            heirs[number] = place
            del unmatched[place]

    for number, kit in enumerate(kits):
        members = [id for id in groups[heirs[number]] if id not in kit.kept_out] if number in heirs else []
        if not kit.settled and {*members, *kit.kept_in} != kit.members:
            yield kit, members
    for place, group in unmatched.items():
        if not any(kits[number].settled and shared * 2 >= len(group) for number, shared in overlaps[place].items()):
            # A group that splits off from a kit does not bring back what the user took out of that.
            banned = {id for number, shared in overlaps[place].items() if shared > 1 for id in kits[number].kept_out}
            if len(members := [id for id in group if id not in banned]) >= MIN_SIZE:
                yield None, members
