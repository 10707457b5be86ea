from datetime import date

import pytest

from treadle_contracts.spend import Account, Budget
from treadle_turns.spend.counters import LANDING_SECONDS, Counter, Hold, Reading
from treadle_turns.spend.meters import Meter

BUDGET = Budget(scope="tenant", limit_usd=10, alert_at=(0.5,))
ACCOUNT = Account(user="sam", agent="default", turn_id="turn_1")
READ = Counter(reading=Reading(at=1, spent_usd=4))


@pytest.mark.parametrize(
    ("call", "usd", "now", "verdict"),
    [("b", 1, 0, "fits"), ("b", 2, 0, "wait"), ("b", 7, 0, "refuse"), ("a", 6, 0, "fits"), ("b", 6, 16, "fits")],
    ids=["room", "held by another", "spent", "its own hold", "a dead replica's hold"],
)
def test_only_the_ledger_refuses(call, usd, now, verdict):
    assert READ.holding("a", Hold(usd=5, until=15)).judge(call, usd, 10, now) == verdict


def test_a_cost_passes_from_its_hold_to_the_reading_whatever_order_readings_come_in():
    settled, _ = READ.settle("a", 3, [], now=1)
    again, _ = settled.settle("a", 3, [], now=1)
    landed = again.reconciled(Reading(at=2, spent_usd=7), {"a"})
    overtaken = landed.reconciled(Reading(at=3, spent_usd=4), ())
    assert [each.spent() for each in (settled, again, landed, overtaken)] == [7] * 4


def test_an_alert_is_carried_by_one_call_and_by_another_only_if_that_outcome_is_lost():
    counter, first = READ.settle("a", 1, [BUDGET, BUDGET], now=1)
    assert ([alert.spent_usd for alert in first], counter.settle("b", 1, [BUDGET], now=1)[1]) == ([5], [])
    lost = counter.reconciled(Reading(at=2 + LANDING_SECONDS, spent_usd=4), ())
    assert lost.settle("b", 1, [BUDGET], now=99)[1] == first


def test_a_new_period_starts_from_nothing_and_keeps_the_calls_in_flight():
    old, new = (Meter.of(BUDGET, ACCOUNT, day) for day in (date(2030, 12, 31), date(2031, 1, 1)))
    counter = Counter(reading=Reading(since=old.since, at=1, spent_usd=9)).holding("a", Hold(usd=1, until=15))
    assert (old.key, old.resets_on, counter.reading.serves(new, 0)) == (new.key, new.since, False)
    counter = counter.reconciled(Reading(since=new.since, at=2), ())
    assert (counter.spent(), counter.reserved(now=2)) == (0, 1)
