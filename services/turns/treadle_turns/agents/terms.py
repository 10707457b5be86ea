"""What the platform, a tenant, an agent's bases and the agent say about a turn, each laid over the one before."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from treadle_contracts.agents import Approvals
from treadle_contracts.models import ModelRole
from treadle_contracts.policies import PolicyRule
from treadle_contracts.spend import Budget
from treadle_runtime.tenancy import TurnSettings

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Terms:
    model: str | None = None
    roles: Mapping[ModelRole, str] = field(default_factory=dict)
    limits: Mapping[str, int] = field(default_factory=dict)
    approvals: tuple[Approvals, ...] = ()
    policies: tuple[PolicyRule, ...] = ()
    budgets: tuple[Budget, ...] = ()

    @classmethod
    def of(cls, written: TurnSettings) -> "Terms":
        return cls(
            model=written.model,
            roles={role: name for role, name in written.roles.items()},  # noqa: C416 (it widens the keys' type)
            limits=written.limits.written(),
            approvals=(written.approvals,) if written.approvals else (),
            policies=written.policies,
            budgets=written.budgets,
        )

    def overlaid(self, later: "Terms") -> "Terms":
        """Models and limits are replaced. Approvals, policies and budgets only gather, and so only tighten."""
        return Terms(
            model=later.model or self.model,
            roles={**self.roles, **later.roles},
            limits={**self.limits, **later.limits},
            approvals=gathered(self.approvals, later.approvals),
            policies=gathered(self.policies, later.policies),
            budgets=gathered(self.budgets, later.budgets),
        )


def gathered(earlier: Iterable[T], later: Iterable[T]) -> tuple[T, ...]:
    """Both, with each item once. The items need not be hashable."""
    items: list[T] = []
    for item in (*earlier, *later):
        if item not in items:
            items.append(item)
    return tuple(items)
