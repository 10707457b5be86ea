"""Sharing, keeping and removing, as the threads of datasets and of files both decide them.

Removal purges the thread down to its tombstone. The thread then names no blob, so the collector takes whichever of
them no other log names, and leaves those that a conversation or another entry still needs.
"""

from dataclasses import dataclass, replace

from treadle_contracts import entries as words
from treadle_contracts.effects import Purge, Work
from treadle_contracts.entries import EntryCommand, EntryEvent
from treadle_contracts.problems import Refused, not_found
from treadle_contracts.threads import CommandRefused, Input
from treadle_contracts.values import Tagged


@dataclass(frozen=True, kw_only=True)
class Standing:
    owner: str | None = None
    durable: bool = False
    shared: bool = False
    sources: tuple[str, ...] = ()
    removed: bool = False
    purge: int | None = None
    """The sequence of the tombstone, until what came before it is gone."""

    def is_foreign(self, received: Input[Tagged]) -> bool:
        """Such a command is ignored and not refused, since a refusal would show the owner who sent it."""
        return bool(self.owner and received.principal and received.principal.user != self.owner)

    def pending(self) -> dict[int, Work]:
        return {self.purge: Purge()} if self.purge else {}


def decide_standing(standing: Standing, command_id: str, command: EntryCommand) -> list[EntryEvent | CommandRefused]:
    if not standing.owner:
        return []
    match command:
        case _ if standing.removed:
            return [gone(command_id)]
        case words.ShareEntry(shared=shared):
            return [words.SharingChanged(shared=shared)]
        case words.RetainEntry():
            return [words.EntryRetained()]
        case words.RemoveEntry(cause=cause) if cause == "deleted" or not (standing.durable or standing.shared):
            return [words.EntryRemoved(cause=cause, owner=standing.owner, sources=standing.sources)]
    kept = Refused(409, "entry_kept", "The entry was shared or kept before it could be cleaned up, so it stays.")
    return [CommandRefused(command_id=command_id, problem=kept.problem)]


def evolve_standing(standing: Standing, sequence: int, event: Tagged) -> Standing:
    match event:
        case words.SharingChanged(shared=shared):
            return replace(standing, shared=shared)
        case words.EntryRetained():
            return replace(standing, durable=True)
        case words.EntryRemoved(owner=owner):  # From the event alone, since a cold replica will find no earlier one.
            return Standing(owner=owner, removed=True, purge=sequence)
        case words.EntryPurged():
            return replace(standing, purge=None)
    return standing


def gone(command_id: str) -> CommandRefused:
    return CommandRefused(command_id=command_id, problem=not_found("entry").problem)
