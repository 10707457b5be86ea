import pytest

from treadle_turns.models.metering import estimated_usage, reported_usage
from treadle_turns.models.prices import Prices, Rates, load_prices

PRICE = (
    Rates(above=0, input=10, cache_read=1, cache_write=20, output=100, reasoning=200),
    Rates(above=1000, input=30, cache_read=3, cache_write=60, output=300, reasoning=600),
)


@pytest.fixture(scope="module")
def prices() -> Prices:
    return load_prices()


def test_models_are_found_under_their_provider(prices):
    [rates] = prices.of("openai/gpt-4o")

    assert (rates.input, rates.cache_read, rates.output) == (2.5e-6, 1.25e-6, 1e-5)
    assert [rates.above for rates in prices.of("gemini/gemini-2.5-pro")] == [0, 200_000]


def test_an_unknown_model_is_unpriced_and_a_local_one_is_free(prices):
    def cost(model):
        return reported_usage({"prompt_tokens": 5, "completion_tokens": 5}, prices.of(model)).cost_usd

    assert (cost("openai/our-own"), cost("hosted_vllm/gpt-4o"), cost("local/any")) == (None, None, 0)


@pytest.mark.parametrize(
    ("report", "cost"),
    [
        ({}, 10 * 10 + 2 * 100),
        ({"prompt_tokens_details": {"cached_tokens": 4}}, 6 * 10 + 4 * 1 + 2 * 100),
        ({"prompt_cache_hit_tokens": 4}, 6 * 10 + 4 * 1 + 2 * 100),
        ({"cache_creation_input_tokens": 4}, 6 * 10 + 4 * 20 + 2 * 100),
        ({"completion_tokens_details": {"reasoning_tokens": 1}, "total_tokens": 12}, 10 * 10 + 100 + 200),
        ({"completion_tokens_details": {"reasoning_tokens": 3}, "total_tokens": 15}, 10 * 10 + 2 * 100 + 3 * 200),
        ({"prompt_tokens": 1001}, 1001 * 30 + 2 * 300),
        ({"prompt_tokens_details": {"cached_tokens": 99}}, 10 * 1 + 2 * 100),
        ({"prompt_tokens_details": "none", "completion_tokens": float("nan")}, 10 * 10),
    ],
)
def test_each_kind_of_token_has_its_rate(report, cost):
    assert reported_usage({"prompt_tokens": 10, "completion_tokens": 2} | report, PRICE).cost_usd == cost


def test_a_report_of_zeros_is_no_report():
    assert reported_usage({"prompt_tokens": 0, "completion_tokens": 0}, PRICE) is None


def test_an_estimate_is_priced_too():
    usage = estimated_usage({"messages": []}, 0, 8, PRICE)

    assert (usage.estimated, usage.cost_usd) == (True, usage.input_tokens * 10 + 2 * 100)
