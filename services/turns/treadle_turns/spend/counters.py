"""The rules of a meter's counter: a reading of the ledger, and a hold for each call that the reading lacks.

A hold is dropped in the same change that brings a reading with its call, so a cost is never in neither.
"""

from collections.abc import Collection, Sequence
from datetime import date
from typing import Literal

from pydantic import Field

from treadle_contracts.spend import Budget, BudgetAlert
from treadle_contracts.values import Value
from treadle_turns.spend.meters import Meter, alert_mark

LANDING_SECONDS = 60
"""How long a settled call may take to reach the ledger. After that its outcome is taken to be lost."""

Verdict = Literal["fits", "wait", "refuse"]


class Reading(Value):
    since: date = date.min
    at: float = 0
    """When the ledger was asked."""
    spent_usd: float = 0
    alerted: frozenset[str] = frozenset()

    def serves(self, meter: Meter, fresh_after: float) -> bool:
        return self.since >= meter.since and self.at >= fresh_after


class Hold(Value):
    usd: float
    """The most that the call can cost, until it is settled at what it did cost."""
    until: float
    settled: bool = False
    alerts: tuple[str, ...] = ()
    """Those that its outcome carries."""


class Counter(Value):
    reading: Reading = Reading()
    holds: dict[str, Hold] = Field(default_factory=dict)
    """By effect id, so a call that is delivered again replaces its own hold."""

    def spent(self) -> float:
        return self.reading.spent_usd + sum(hold.usd for hold in self.holds.values() if hold.settled)

    def reserved(self, now: float) -> float:
        return sum(hold.usd for hold in self.holds.values() if not hold.settled and hold.until > now)

    def judge(self, call: str, usd: float, limit_usd: float, now: float) -> Verdict:
        """Only the ledger can refuse a call. Holds may yet shrink or lapse, so they only make it wait."""
        if self.reading.spent_usd + usd > limit_usd:
            return "refuse"
        others = self.without(call)
        return "fits" if others.spent() + others.reserved(now) + usd <= limit_usd else "wait"

    def holding(self, call: str, hold: Hold) -> "Counter":
        return self.model_copy(update={"holds": self.holds | {call: hold}})

    def without(self, call: str) -> "Counter":
        return self.model_copy(update={"holds": {other: hold for other, hold in self.holds.items() if other != call}})

    def settle(
        self, call: str, usd: float, budgets: Sequence[Budget], now: float
    ) -> tuple["Counter", list[BudgetAlert]]:
        """Also gives the alerts that are due, unless the ledger has them or another call is taking them there."""
        others = self.without(call)
        spent = round(others.spent() + usd, 12)
        told = self.reading.alerted.union(*(hold.alerts for hold in others.holds.values()))
        due = {
            alert_mark(budget, threshold): BudgetAlert(budget=budget, threshold=threshold, spent_usd=spent)
            for budget in (budgets if self.reading.at else ())
            for threshold in sorted(budget.alert_at)
            if spent >= round(threshold * budget.limit_usd, 12) and alert_mark(budget, threshold) not in told
        }
        hold = Hold(usd=usd, until=now + LANDING_SECONDS, settled=True, alerts=tuple(due))
        return self.holding(call, hold), list(due.values())

    def reconciled(self, reading: Reading, landed: Collection[str]) -> "Counter":
        """Readings may come out of order. Within a period the ledger only grows, so the greater is the later."""
        latest = max(self.reading, reading, key=lambda each: (each.since, each.spent_usd, len(each.alerted)))
        holds = {call: hold for call, hold in self.holds.items() if call not in landed and hold.until > reading.at}
        return Counter(reading=latest.model_copy(update={"at": max(self.reading.at, reading.at)}), holds=holds)
