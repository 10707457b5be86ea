"""Permissions, policy rules, repeated failures and fallbacks, on the pure rules."""

import pytest

from tests.turns.talk import Talk, config, says, spec
from treadle_contracts.agents import Choices
from treadle_contracts.conversations import commands, events
from treadle_contracts.datasets import Table
from treadle_contracts.models import ModelChoice, ModelErred
from treadle_contracts.policies import PolicyRule
from treadle_contracts.threads import CommandRefused
from treadle_contracts.tools import Err, Findings, Hint, Ok, ToolAnswered
from treadle_contracts.values import Blob

HINT = Hint(hint_kind="schema", message="No such column.")


def under(**rule):
    talk = Talk(config(policies=(PolicyRule(name="rule", failure_mode="careless", **rule),)))
    talk.send()
    return talk


@pytest.mark.parametrize(
    ("layers", "permission"),
    [
        ((), "allow"),
        (({"*": "deny", "lo?k": "allow"},), "allow"),
        (({"look": "ask", "*": "allow"},), "ask"),
        (({"*": "ask"}, {"look": "allow"}), "ask"),
        (({"look": "allow"}, {"l*": "deny"}, {"look": "ask"}), "deny"),
    ],
)
def test_the_longest_pattern_of_a_layer_decides_and_the_strictest_layer_wins(layers, permission):
    assert config(approvals=layers).permission("look") == permission


def test_a_violation_stops_a_call_until_its_precondition_is_met():
    talk = under(trigger="charge", check="tool_called_before", tool="look", severity="violation")
    assert "look must be called before charge" in talk.call("charge")
    talk.call("look", {"n": 1}, HINT)
    assert "not run" in talk.call("charge")
    talk.call("look")
    assert talk.call("charge") == "Done."
    assert [(breach.user, breach.rule.failure_mode) for breach in talk.events(events.PolicyBreached)] == [
        ("sam", "careless")
    ] * 2


def test_a_warning_rides_on_the_result():
    talk = under(trigger="*", check="tool_called_before", tool="plan", message="Plan first.")
    assert talk.call("look") == "Warning (careless): Policy rule: plan must be called before look. Plan first."


def test_a_join_that_multiplies_rows_is_caught_afterwards():
    talk = under(trigger="look", when_arguments_contain="JOIN", check="row_count_compared", severity="violation")
    multiplied = Ok(findings=Findings(tables={"a": 10, "b": 4}, total_rows=40))
    assert "Warning" not in talk.call("look", {"sql": "from a, b"}, multiplied)
    assert "Warning" not in talk.call(
        "look", {"sql": "a join b"}, Ok(findings=Findings(tables={"a": 10}, total_rows=10))
    )
    assert "has 40 rows" in talk.call("look", {"sql": "a join b"}, multiplied)


def test_too_few_rows_and_too_many_calls():
    assert "at least 1" in under(trigger="look", check="rows_returned").call("look")
    talk = under(trigger="look", check="call_limit", limit=2, severity="violation")
    talk.model(says("", *[("look", {"n": n}) for n in range(3)]))
    assert len(talk.tools()) == 2


def test_policies_hold_for_a_persons_call_and_for_edited_arguments():
    rule = {"trigger": "charge", "when_arguments_contain": "all", "check": "tool_called_before", "tool": "look"}
    policy = PolicyRule(name="rule", failure_mode="careless", severity="violation", **rule)
    talk = Talk(config(policies=(policy,), approvals=({"charge": "ask"},)))
    talk.command(commands.CallTool(name="charge", arguments={"whom": "one"}))
    [asked] = talk.events(events.ApprovalRequested)
    talk.command(commands.DecideApproval(call_id=asked.call_id, approved=True, arguments={"whom": "all"}))
    assert (talk.pending, talk.events(events.ToolCallFinished)[0].result.kind) == ({}, "hint")


def test_a_failing_call_is_not_run_again_until_something_has_changed():
    talk = Talk(config(limits={"review_after_calls": 0}))
    talk.send()
    talk.call("look", {"a": 1, "b": 2}, HINT)
    assert "failed already" in talk.call("look", {"b": 2, "a": 1})
    assert talk.call("look", {"a": 2, "b": 2}) == "Done."
    table = Table(id="d", name="t", rows=0, columns=(), parquet=Blob(sha256="0", size=0))
    talk.command(commands.AttachDataset(table=table))
    assert talk.call("look", {"a": 1, "b": 2}) == "Done."

    talk.call("look", result=Err(err_kind="unavailable", message="Away."))
    talk.call("look", result=Err(err_kind="timeout", message="Slow."))
    assert "Slow." in talk.call("look")
    talk.model(says("Sorry."))
    talk.send("Try again")
    assert talk.call("look") == "Done."


def test_a_fallback_takes_over_after_the_retries_for_that_turn_only():
    models = {"chat": (ModelChoice(name="openai/first"), ModelChoice(name="openai/second"))}
    talk = Talk(config(models=models, limits={"model_retries": 1}))
    talk.send()
    for _ in range(2):
        talk.model(ModelErred(code="server_error", message="Down"))
        talk.chores()
    talk.call("look")
    talk.model(says("Done."))
    talk.send()
    assert [asked.model[7:] for asked in talk.events(events.ModelRequested)] == [
        "first",
        "first",
        "second",
        "second",
        "first",
    ]


def test_a_call_limit_counts_only_the_calls_that_trigger_it():
    talk = under(trigger="look", when_arguments_contain="join", check="call_limit", severity="violation")
    assert [talk.call("look", {"sql": sql}) == "Done." for sql in ("plain", "a join b", "b join c")] == [
        True,
        True,
        False,
    ]


def test_steering_earns_a_step_and_cannot_change_the_turn():
    talk = Talk(config(limits={"max_steps": 1}))
    talk.send()
    talk.send("Stricter", on_busy="steer", choices=Choices(approvals={"*": "deny"}))
    talk.send("In metric", on_busy="steer")
    talk.model(says("In pounds."))
    talk.model(says("In kilograms."))
    assert [refused.problem.code for refused in talk.events(CommandRefused)] == ["cannot_steer"]
    assert talk.events(events.TurnEnded)[0].end_reason == "completed"


@pytest.mark.parametrize(("code", "remembered"), [("bad_request", "called: charge"), ("misconfigured", "Pay them")])
def test_a_refused_turn_never_hides_what_it_did(code, remembered):
    talk = Talk(config())
    talk.send("Pay them")
    talk.call("charge")
    talk.model(ModelErred(code=code, message="No"))
    talk.send("Try again")
    assert remembered in talk.request.messages[0].text


@pytest.mark.parametrize("command", [commands.CancelTurn(), commands.EraseConversation()])
def test_a_priced_call_that_is_cut_short_is_still_charged_once(command):
    talk = Talk(config(tools=(spec("search").model_copy(update={"service": "turns"}),)))
    talk.command(commands.CallTool(name="search", arguments={}))
    [effect] = talk.pending
    talk.command(command)
    for _ in range(2):
        talk.outcome(effect, ToolAnswered(result=Ok(cost_usd=0.01)))
    assert [(used.model, used.usage.cost_usd) for used in talk.events(events.UsageRecorded)] == [("tool/search", 0.01)]
