from collections.abc import AsyncIterator, Sequence
from datetime import date

from treadle.sdk.transport import Transport
from treadle_contracts.spend import BudgetStatus, UsageGroup, UsageTotal
from treadle_contracts.values import Page


class Spend:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def usage(
        self, *, group_by: Sequence[UsageGroup] = (), since: date | None = None, until: date | None = None
    ) -> AsyncIterator[UsageTotal]:
        """The caller's own, or for an admin the tenant's. Both days count, and are in UTC."""
        return self._transport.items("/v1/usage", Page[UsageTotal], group_by=group_by, since=since, until=until)

    def budgets(self, *, agent: str | None = None) -> AsyncIterator[BudgetStatus]:
        """Those that the caller's next turn would be under."""
        return self._transport.items("/v1/budgets", Page[BudgetStatus], agent=agent)
