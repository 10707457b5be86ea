"""Operational knowledge. What one conversation taught is one `pattern` thread, which is erased with it."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.effects import Done, Failed
from treadle_contracts.threads import Commit, Thread
from treadle_contracts.values import Tagged, Value


def pattern_thread(tenant: str, conversation_id: str) -> Thread:
    return Thread.derive(tenant, "pattern", conversation_id)


class Pattern(Value):
    id: str
    """Follows from what it is about and who may see it. Of those with one id, the latest holds."""
    kind: Literal["mend", "join", "endpoint"]
    audience: str | None
    """The one user who may be told, or None for the whole tenant."""
    text: str
    call_id: str
    at: datetime


class NotePatterns(Tagged):
    type: Literal["note_patterns"] = "note_patterns"
    conversation_id: str
    patterns: tuple[Pattern, ...]


class ErasePatterns(Tagged):
    type: Literal["erase_patterns"] = "erase_patterns"
    conversation_id: str


class PatternsNoted(Tagged):
    type: Literal["patterns_noted"] = "patterns_noted"
    conversation_id: str
    patterns: tuple[Pattern, ...]


class PatternsErased(Tagged):
    type: Literal["patterns_erased"] = "patterns_erased"
    conversation_id: str


class PatternsPurged(Tagged):
    type: Literal["patterns_purged"] = "patterns_purged"


PatternInput = Annotated[NotePatterns | ErasePatterns | Done | Failed, Field(discriminator="type")]
PatternEvent = Annotated[PatternsNoted | PatternsErased | PatternsPurged, Field(discriminator="type")]
PatternCommit = Commit[PatternInput, PatternEvent]
