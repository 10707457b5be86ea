"""Which calls count against a budget."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal, Self

from treadle_contracts.spend import Account, Budget


@dataclass(frozen=True)
class Meter:
    """The spend of one turn, or of one user or the whole tenant in one period. Budgets of a kind share a meter."""

    scope: Literal["turn", "user", "tenant"]
    subject: str = ""
    period: Literal["day", "month"] | None = None
    since: date = date.min

    @classmethod
    def of(cls, budget: Budget, account: Account, today: date) -> Self:
        if budget.scope == "turn":
            return cls("turn", account.turn_id)
        since = today if budget.period == "day" else today.replace(day=1)
        return cls(budget.scope, account.user if budget.scope == "user" else "", budget.period, since)

    @property
    def key(self) -> str:
        """The same in every period, so that a call in flight at midnight is still reserved for after it."""
        return ":".join(filter(None, [self.scope, self.period, self.subject]))

    @property
    def resets_on(self) -> date | None:
        if self.period == "month":
            return (self.since + timedelta(days=31)).replace(day=1)
        return self.since + timedelta(days=1) if self.period else None


def alert_mark(budget: Budget, threshold: float) -> str:
    """Tells a meter's alerts apart. A budget whose limit is changed alerts afresh."""
    return f"{threshold}*{budget.limit_usd}"
