"""Recorded inputs, decided again by the rules that are installed here."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from treadle.replay.differences import Difference, differences
from treadle.replay.recording import Commits, Recording
from treadle_contracts.kinds import Folded
from treadle_contracts.threads import Commit, Recorded
from treadle_contracts.values import Json


@dataclass(frozen=True)
class Divergence:
    sequence: int
    input: str
    """The type of the input that was decided otherwise."""
    event: str | None
    """The type of the recorded event. None if today's rules add an event, or wait for other work."""
    differences: list[Difference]
    """Between the sides `recorded` and `today`."""


@dataclass(frozen=True)
class Check:
    thread_id: str
    inputs: int
    """How many were decided as they were recorded."""
    copied: int
    """The events that a fork copied. Their inputs are in its source, so they are taken as they stand."""
    divergence: Divergence | None


def check(thread_id: str, commits: Commits, at: int | None = None) -> Check:
    """Stops at the first difference, or after the input that caused event `at`."""
    recording = Recording.read(thread_id, commits)
    kind, last = recording.kind, len(recording.events(at))
    taken = [commit for commit in recording.commits if commit.events[0].sequence <= last]
    folded, copied = Folded(kind.initial), sum(commit.copied for commit in taken)
    for agreed, commit in enumerate(taken):
        try:
            folded, again = kind.step(folded, kind.as_decided(commit), commit.events[: commit.copied])
        except Exception as error:  # Rules that cannot take an old input are what a check is there to find.
            raised = [Difference("raised", {"today": repr(error)})]
            divergence: Divergence | None = Divergence(
                commit.events[commit.copied].sequence, commit.input.body.type, None, raised
            )
        else:
            divergence = _divergence(commit, again)
        if divergence:
            return Check(thread_id, agreed, copied, divergence)
    return Check(thread_id, len(taken), copied, None)


def _divergence(commit: Commit[Any, Any], again: Commit[Any, Any] | None) -> Divergence | None:
    cause = commit.input.body.type
    for recorded, today in zip_longest(commit.events, again.events if again else ()):
        if found := list(differences({"recorded": _fields(recorded), "today": _fields(today)})):
            return Divergence((recorded or today).sequence, cause, recorded.data.type if recorded else None, found)
    if again and again.awaits != commit.awaits:
        awaited = Difference("awaits", {"recorded": commit.awaits, "today": again.awaits})
        return Divergence(commit.sequence, cause, None, [awaited])
    return None


def _fields(event: Recorded[Any] | None) -> Json | None:
    return event.data.model_dump(mode="json") if event else None
