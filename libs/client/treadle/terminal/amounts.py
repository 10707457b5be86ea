"""Counts, times and money, in words."""

from datetime import datetime
from math import floor, log10

from treadle.tally import Tally


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def moment(at: datetime) -> str:
    """In this machine's time zone."""
    return at.astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")


def dollars(amount: float | None) -> str:
    """Never rounds a cost to nothing, and never shows an unknown one as nothing."""
    if amount is None:
        return "unpriced"
    places = 2 if amount >= 0.1 or amount <= 0 else 1 - floor(log10(amount))
    return f"${amount:,.{places}f}"


def describe_tally(tally: Tally) -> str:
    if not tally.calls:
        return "no calls"
    tokens = f"{tally.input_tokens:,} tokens in, {tally.output_tokens:,} out{' (estimated)' * tally.estimated}"
    unpriced = f" and {tally.unpriced_calls} unpriced" if 0 < tally.unpriced_calls < tally.calls else ""
    return f"{counted(tally.calls, 'call')}, {tokens}, {dollars(tally.cost_usd)}{unpriced}"
