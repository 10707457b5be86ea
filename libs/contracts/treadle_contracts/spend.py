"""Prices, budgets, and who a call's cost is charged to."""

from datetime import date
from typing import Literal

from pydantic import Field

from treadle_contracts.values import Strict, Value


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


class Spent(Value):
    """What an erased conversation had used on one day, so that erasing frees no budget."""

    day: date
    user: str
    agent: str
    model: str
    calls: int
    usage: Usage
