"""A thread's commits, read in the types of the rules that are installed here."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, Self

from pydantic import ValidationError

from treadle_contracts.kinds import Kind
from treadle_contracts.threads import Commit, Recorded
from treadle_contracts.values import Opaque

Commits = Sequence[Commit[Opaque, Opaque]]

_UPGRADE = "Install the version that the server runs."


class ReplayError(Exception):
    pass


@dataclass(frozen=True)
class Recording:
    thread_id: str
    kind: Kind[Any, Any, Any]
    commits: list[Commit[Any, Any]]

    @classmethod
    def read(cls, thread_id: str, commits: Commits) -> Self:
        name, kinds = thread_id.partition("_")[0], entry_points(group="treadle.kinds")
        if name not in kinds.names:
            raise ReplayError(f"This Treadle has no rules for a {name} thread. {_UPGRADE}")
        if commits and commits[0].events[0].sequence > 1:
            raise ReplayError(f"{thread_id} was erased, so there is nothing to replay.")
        kind: Kind[Any, Any, Any] = kinds[name].load()
        try:
            return cls(thread_id, kind, [kind.commit_type.model_validate_json(c.model_dump_json()) for c in commits])
        except ValidationError as error:
            reason = error.errors()[0]["msg"]
            raise ReplayError(f"This Treadle cannot read one of the thread's commits ({reason}). {_UPGRADE}") from error

    @property
    def length(self) -> int:
        return self.commits[-1].sequence if self.commits else 0

    def events(self, at: int | None) -> list[Recorded[Any]]:
        """Up to event `at`, by default the last."""
        if at is not None and not 0 <= at <= self.length:
            raise ReplayError(f"{self.thread_id} has no event {at}. Choose one up to {self.length}.")
        return [event for commit in self.commits for event in commit.events][:at]
