"""What comes back from a modelling worker."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from treadle_contracts.cards.modelling import TrainingResults
from treadle_contracts.tools import ToolWarning
from treadle_contracts.values import Value


class ModelDetails(Value):
    """Kept beside a model's file."""

    results: TrainingResults
    target_type: str
    scikit_learn: str
    warnings: tuple[ToolWarning, ...]

    @property
    def doubts(self) -> tuple[ToolWarning, ...]:
        """The warnings of its training that hold for every use of it."""
        return tuple(warning for warning in self.warnings if warning.code in ("leakage", "weak_model"))


@dataclass
class Warnings:
    given: list[ToolWarning] = field(default_factory=list)

    def add(self, code: str, message: str) -> None:
        self.given.append(ToolWarning(code=code, message=message))


def listed(items: Iterable[str], most: int = 10) -> str:
    every = list(items)
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if len(every) > most else "")
