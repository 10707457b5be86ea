"""Prices that make sums easy: input is free, and a reply of 100 tokens costs a dollar, which is also the most."""

from treadle.testing import Reply

DOLLAR_A_CALL = {"price": {"input": 0, "output": 10_000}, "max_output_tokens": 100}


def capped(scope, dollars, **more):
    return {"budgets": [{"scope": scope, "limit_usd": dollars, **more}]}


SETTINGS = {
    "model_slots": 16,
    "models": {
        "openai/scripted": DOLLAR_A_CALL,
        "openai/unpriced": {},
        "openai/unlimited": {"price": {"input": 1, "output": 2, "cached_input": 0.5}},
        "openai/slow": {"requests_per_minute": 60},
    },
    "tenants": {
        "crowd": capped("tenant", 30.5, alert_at=[0.5, 0.9]),
        "users": capped("user", 2.5, period="day"),
        "narrow": capped("tenant", 1.5),
        "crashing": capped("tenant", 2.5),
        "flushed": capped("tenant", 3.5, alert_at=[0.5]),
        "unaided": capped("tenant", 2.5),
    },
}


def costing(dollars, text="Done.", **more):
    return Reply(text, usage=(10, round(dollars * 100)), **more)


async def member_of(platform, tenant, role="member"):
    await platform.api().post("/v1/tenants", {"id": tenant}, expect=(201, 409))
    return await platform.member(tenant, role)


async def ending(api, conversation=None, text="Hello", **choices):
    """The `turn_ended` event of one more turn."""
    conversation = conversation or await api.conversation()
    await api.turn(conversation, text, **choices)
    return (await api.events(conversation, "turn_ended"))[-1]


async def standing(api):
    [budget] = await api.all("/v1/budgets")
    return budget["spent_usd"], budget["reserved_usd"]
