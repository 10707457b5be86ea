"""The usage and cost of a call: the provider's count where there is one, else an estimate that says so."""

import math
from typing import Any

from pydantic_core import to_json

from treadle_contracts.spend import Usage
from treadle_contracts.values import Json
from treadle_turns.models.prices import Price

CHARACTERS_PER_TOKEN = 4
USUAL_IMAGE_TOKENS = 1000
MOST_IMAGE_TOKENS = 50_000
"""gpt-4o-mini counts up to 48,169 for one."""
MOST_UNSEEN_TOKENS = 1000
"""What a provider adds to a prompt, such as its own instructions for tools."""


def reported_usage(reported: Json, price: Price | None) -> Usage | None:
    """None for a report of zeros, which is how some providers say that they did not count."""
    read, written = _count(reported, "prompt_tokens"), _count(reported, "completion_tokens")
    if not (read or written):
        return None
    of_input, of_output = reported.get("prompt_tokens_details"), reported.get("completion_tokens_details")
    reasoning = _count(of_output, "reasoning_tokens")
    if _count(reported, "total_tokens") == read + written + reasoning:
        written += reasoning  # This provider counts reasoning beside the output, not within it.
    usage = Usage(
        input_tokens=read,
        output_tokens=written,
        cached_tokens=min(_count(of_input, "cached_tokens") or _count(reported, "prompt_cache_hit_tokens"), read),
        reasoning_tokens=min(reasoning, written),
    )
    cache_writes = _count(of_input, "cache_write_tokens") or _count(reported, "cache_creation_input_tokens")
    return _priced(usage, price, min(cache_writes, read - usage.cached_tokens))


def estimated_usage(body: Json, images: int, reply_characters: int, price: Price | None) -> Usage:
    prompt = to_json([body["messages"], body.get("tools", [])]).decode()
    read, written = (math.ceil(size / CHARACTERS_PER_TOKEN) for size in (len(prompt), reply_characters))
    read, written = read + images * USUAL_IMAGE_TOKENS, min(written, _output_limit(body) or written)
    return _priced(Usage(input_tokens=read, output_tokens=written, estimated=True), price)


def most_usd(body: Json, images: int, price: Price) -> float:
    """No token is shorter than a byte, and each is taken at the dearest rate that it could have."""
    read, written = len(to_json(body)) + MOST_UNSEEN_TOKENS + images * MOST_IMAGE_TOKENS, _output_limit(body)
    assert written, "a reply with no limit has no greatest cost"
    return max(
        read * max(rates.input, rates.cache_read, rates.cache_write) + written * max(rates.output, rates.reasoning)
        for rates in price
        if rates is price[0] or read > rates.above
    )


def _output_limit(body: Json) -> int | None:
    return body.get("max_tokens") or body.get("max_completion_tokens")


def _priced(usage: Usage, price: Price | None, cache_writes: int = 0) -> Usage:
    if price is None:
        return usage
    rates = next((rates for rates in reversed(price) if usage.input_tokens > rates.above), price[0])
    cost = (
        rates.input * (usage.input_tokens - usage.cached_tokens - cache_writes)
        + rates.cache_read * usage.cached_tokens
        + rates.cache_write * cache_writes
        + rates.output * (usage.output_tokens - usage.reasoning_tokens)
        + rates.reasoning * usage.reasoning_tokens
    )
    return usage.model_copy(update={"cost_usd": round(float(cost), 12)})


def _count(report: Any, name: str) -> int:
    count = report.get(name) if isinstance(report, dict) else None
    return int(count) if isinstance(count, int | float) and 0 <= count < 2**31 else 0
