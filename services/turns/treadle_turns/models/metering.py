"""The usage and cost of a call: the provider's count where there is one, else an estimate that says so."""

import json
import math
from typing import Any

from treadle_contracts.spend import Usage
from treadle_contracts.values import Json
from treadle_turns.models.prices import Price

CHARACTERS_PER_TOKEN = 4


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


def estimated_usage(body: Json, reply_characters: int, price: Price | None) -> Usage:
    prompt = json.dumps([body["messages"], body.get("tools", [])], ensure_ascii=False)
    read, written = (math.ceil(size / CHARACTERS_PER_TOKEN) for size in (len(prompt), reply_characters))
    return _priced(Usage(input_tokens=read, output_tokens=written, estimated=True), price)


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
