"""Prices, budgets, and who a call's cost is charged to."""

from datetime import date
from typing import Literal

from pydantic import Field

from treadle_contracts.queries import Query
from treadle_contracts.values import Page, Strict, Value


class Price(Strict):
    """In US dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(None, ge=0)


class Usage(Value):
    input_tokens: int = 0
    """Includes `cached_tokens`."""
    output_tokens: int = 0
    """Includes `reasoning_tokens`."""
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cost_usd: float | None = None
    """None when the model has no known price."""
    estimated: bool = False
    """The provider reported no usage, so the tokens were estimated from the text."""


class Budget(Strict):
    scope: Literal["turn", "user", "tenant"]
    limit_usd: float = Field(gt=0)
    period: Literal["day", "month"] = "month"
    """In UTC. A turn's budget has none."""
    alert_at: tuple[float, ...] = (0.8,)
    """Fractions of the limit."""


class BudgetAlert(Value):
    budget: Budget
    threshold: float
    spent_usd: float


class Account(Value):
    user: str
    agent: str
    turn_id: str
    """For a delegate, the turn at the top that it works for."""


class Debt(Value):
    """Whom a call is to be charged to, once its usage is known."""

    turn_id: str | None
    model: str
    account: Account


class Spent(Value):
    """What an erased conversation had used on one day, so that erasing frees no budget."""

    day: date
    user: str
    agent: str
    model: str
    calls: int
    usage: Usage


UsageGroup = Literal["tenant", "user", "agent", "model", "day"]


class UsageTotal(Value):
    """Of one group of calls. What they were not grouped by is None."""

    tenant: str | None = None
    user: str | None = None
    agent: str | None = None
    model: str | None = None
    day: date | None = None
    calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    reasoning_tokens: int
    cost_usd: float | None
    """Of the calls that have a price. None if none has."""
    unpriced_calls: int
    estimated_calls: int


class GetUsage(Query[Page[UsageTotal]]):
    service = "turns"
    name = "get_usage"

    of: Literal["user", "tenant", "platform"]
    """Whose calls to count: the principal's own, those of its tenant, or those of every tenant."""
    group_by: tuple[UsageGroup, ...] = ()
    since: date | None = None
    until: date | None = None
    cursor: int = 0
    limit: int = 100


class BudgetStatus(Value):
    """A turn's budget starts afresh with each turn, so it has only a limit."""

    scope: Literal["turn", "user", "tenant"]
    limit_usd: float
    period: Literal["day", "month"] | None = None
    spent_usd: float | None = None
    reserved_usd: float | None = None
    """For calls in flight."""
    resets_on: date | None = None


class GetBudgets(Query[Page[BudgetStatus]]):
    service = "turns"
    name = "get_budgets"

    agent: str | None = None
