"""One call's holds, on all of its meters at once."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple, TypeVar

from treadle_contracts.spend import Account, Budget, BudgetAlert
from treadle_runtime.shared import Shared
from treadle_turns.spend.counters import Counter, Hold
from treadle_turns.spend.meters import Meter

R = TypeVar("R")

RENEWALS_PER_LEASE = 5


@dataclass(frozen=True, kw_only=True)
class Charge:
    tenant: str
    call: str
    """The effect's id."""
    account: Account
    budgets: Sequence[Budget]
    most_usd: float


class Obstacle(NamedTuple):
    kind: Literal["unread", "refuse", "wait"]
    meter: Meter
    limit_usd: float
    spent_usd: float


class Reservation:
    def __init__(self, counters: Shared[Counter], charge: Charge, renew_seconds: float) -> None:
        self.charge = charge
        self._counters = counters
        self._renew_seconds = renew_seconds
        self._renewal: asyncio.TimerHandle | None = None
        self.open = bool(charge.budgets and charge.most_usd)
        """There is a cost to hold, and it is not settled yet."""

    async def take(self, fresh_after: Callable[[], float]) -> Obstacle | None:
        """Holds the call's most on every meter, or on none."""
        meters, call, usd = self._meters(), self.charge.call, self.charge.most_usd

        def rule(counters: list[Counter]) -> tuple[list[Counter], Obstacle | None]:
            obstacles = []
            for (meter, budgets), counter in zip(meters.items(), counters, strict=True):
                limit, read = min(budget.limit_usd for budget in budgets), counter.reading.serves(meter, fresh_after())
                verdict = counter.judge(call, usd, limit, time.time()) if read else "unread"
                if verdict != "fits":
                    obstacles.append(Obstacle(verdict, meter, limit, counter.reading.spent_usd))
            if obstacles:
                return counters, min(obstacles, key=lambda obstacle: obstacle.kind == "wait")
            return self._held(counters)

        return await self._change(rule)

    def keep(self) -> None:
        """Renew the holds until the call ends. Those of a dead replica lapse, and those that Redis lost come back."""
        if self._renewal:
            self._change(self._held)
        self._renewal = asyncio.get_running_loop().call_later(self._renew_seconds, self.keep)

    async def settle(self, usd: float | None, *, alert: bool = True) -> tuple[BudgetAlert, ...]:
        """`usd` is what the call's outcome will record. Returns the alerts that the outcome must carry."""
        if not (self.open and usd):
            return ()
        self.open = False
        self.close()
        meters = self._meters()

        def rule(counters: list[Counter]) -> tuple[list[Counter], tuple[BudgetAlert, ...]]:
            settled = [
                counter.settle(self.charge.call, usd, budgets if alert else (), time.time())
                for counter, budgets in zip(counters, meters.values(), strict=True)
            ]
            return [counter for counter, _ in settled], tuple(each for _, alerts in settled for each in alerts)

        with suppress(asyncio.CancelledError):  # The money is spent, so a cancel must not lose the outcome now.
            return await self._change(rule)
        return ()

    def close(self) -> None:
        """Gives back what was not settled."""
        if self._renewal:
            self._renewal.cancel()
        if self.open:
            self._change(lambda counters: ([counter.without(self.charge.call) for counter in counters], None))

    def _held(self, counters: list[Counter]) -> tuple[list[Counter], None]:
        hold = Hold(usd=self.charge.most_usd, until=time.time() + self._renew_seconds * RENEWALS_PER_LEASE)
        return [counter.holding(self.charge.call, hold) for counter in counters], None

    def _change(self, rule: Callable[[list[Counter]], tuple[list[Counter], R]]) -> asyncio.Future[R]:
        return self._counters.change(self.charge.tenant, [meter.key for meter in self._meters()], rule)

    def _meters(self) -> dict[Meter, list[Budget]]:
        meters: dict[Meter, list[Budget]] = {}
        today = datetime.now(UTC).date()
        for budget in self.charge.budgets:
            meters.setdefault(Meter.of(budget, self.charge.account, today), []).append(budget)
        return meters
