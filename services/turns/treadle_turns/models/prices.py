"""What tokens cost, from the table that LiteLLM ships, read without importing it."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from treadle_contracts.models import ModelChoice
from treadle_contracts.values import Json
from treadle_turns.models.litellm_table import read_table

_LONG_PROMPT = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


class Rates(NamedTuple):
    """US dollars for each token, in a call whose input is longer than `above` tokens."""

    above: int
    input: float
    cache_read: float
    cache_write: float
    output: float
    reasoning: float


Price = tuple[Rates, ...]
"""In rising order of `above`."""

FREE: Price = (Rates(0, 0, 0, 0, 0, 0),)


class Prices:
    def __init__(self, by_model: Mapping[str, Price], by_search: Mapping[str, float]) -> None:
        self._by_model = by_model
        self._by_search = by_search

    def of(self, model: str) -> Price | None:
        return FREE if model.startswith("local/") else self._by_model.get(model)

    def of_choice(self, model: ModelChoice) -> Price | None:
        """A price from the settings wins. It names no rate for writing to a cache, so that costs what input does."""
        if not (stated := model.price):
            return self.of(model.name)
        cached = stated.input if stated.cached_input is None else stated.cached_input
        return (Rates(0, *(rate / 1e6 for rate in (stated.input, cached, stated.input, stated.output, stated.output))),)

    def of_search(self, provider: str) -> float | None:
        """US dollars for one query with a few results."""
        return self._by_search.get(f"{provider}/search")


def load_prices() -> Prices:
    """Blocks for about a tenth of a second."""
    table = read_table(_cut_down)
    priced = {name: entry for name, entry in table.items() if isinstance(entry, tuple)}
    shared: dict[Price, Price] = {}
    # The best-known models are listed without their provider.
    bare = {f"{provider}/{name}": price for name, (provider, price) in priced.items() if "/" not in name}
    named = {name: price for name, (_, price) in priced.items() if "/" in name}
    searches = {name: entry for name, entry in table.items() if isinstance(entry, float)}
    return Prices({name: shared.setdefault(price, price) for name, price in (bare | named).items()}, searches)


def _cut_down(entry: Json) -> Any:
    if not isinstance(entry.get("litellm_provider"), str):
        return entry
    if entry.get("mode") == "search":
        cost = (entry.get("tiered_pricing") or [entry])[0].get("input_cost_per_query")
        return None if cost is None else float(cost)
    if entry.get("mode") not in {"chat", "responses"}:
        return None
    tiers = [_rates(tier, int(tier["range"][0])) for tier in entry.get("tiered_pricing", ()) if "range" in tier]
    if not tiers:
        long_prompts = filter(None, map(_LONG_PROMPT.fullmatch, entry))
        tiers = [_rates(entry, 0), *(_rates(entry, int(found[2]) * 1000, found[1]) for found in long_prompts)]
    price = tuple(sorted(filter(None, tiers)))
    provider = entry["litellm_provider"].partition("-")[0].removesuffix("_converse")
    return (provider, price) if price else None


def _rates(entry: Json, above: int, suffix: str = "") -> Rates | None:
    def rate(name: str, default: Any = None) -> Any:
        return next((entry[key] for key in (name + suffix, name) if entry.get(key) is not None), default)

    read, written = rate("input_cost_per_token"), rate("output_cost_per_token")
    if read is None or written is None:
        return None
    return Rates(
        above=above,
        input=read,
        cache_read=rate("cache_read_input_token_cost", rate("input_cost_per_token_cache_hit", read)),
        cache_write=rate("cache_creation_input_token_cost", read),
        output=written,
        reasoning=rate("output_cost_per_reasoning_token", written),
    )
