"""Patterns are noted until their conversation is erased, and then purged from the log as it was."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from treadle_contracts import patterns as words
from treadle_contracts.effects import Done, Purge, Work
from treadle_contracts.kinds import Kind
from treadle_contracts.patterns import PatternEvent, PatternInput
from treadle_contracts.threads import Input, Recorded


@dataclass(frozen=True)
class Patterns:
    erased: bool = False
    purge: int | None = None
    """The sequence of the event that asked for it, until it is done."""


def decide(patterns: Patterns, received: Input[PatternInput]) -> list[PatternEvent]:
    """Once erased, it records no command at all, since a commit holds its command's words."""
    match body := received.body:
        case words.NotePatterns() if not patterns.erased:
            return [words.PatternsNoted(conversation_id=body.conversation_id, patterns=body.patterns)]
        case words.ErasePatterns() if not patterns.erased:
            return [words.PatternsErased(conversation_id=body.conversation_id)]
        case Done() if patterns.purge and received.effect == patterns.purge:
            return [words.PatternsPurged()]
    return []


def evolve(patterns: Patterns, recorded: Recorded[PatternEvent]) -> Patterns:
    match recorded.data:
        case words.PatternsErased():
            return Patterns(erased=True, purge=recorded.sequence)
        case words.PatternsPurged():
            return replace(patterns, purge=None)
    return patterns


def pending(patterns: Patterns) -> Mapping[int, Work]:
    return {patterns.purge: Purge()} if patterns.purge else {}


PATTERN = Kind[Patterns, PatternInput, PatternEvent](
    name="pattern",
    initial=Patterns(),
    inputs=PatternInput,
    events=PatternEvent,
    decide=decide,
    evolve=evolve,
    pending=pending,
)
