"""Each failure mode, triggered in a conversation's own rules and found by the detectors."""

from pathlib import Path
from typing import get_args

import pytest

from tests.turns.talk import Talk, config, says
from treadle_contracts.conversations import commands, events
from treadle_contracts.models import ModelErred
from treadle_contracts.observations import FailureMode
from treadle_contracts.policies import PolicyRule
from treadle_contracts.tools import Err, Hint, Ok, ToolWarning
from treadle_fabric.activity.episodes import Call
from treadle_fabric.observations.detectors import detect


def begun(**fields):
    talk = Talk(config(**fields))
    talk.send()
    return talk


def seen(talk):
    calls = {e.call_id: Call(tool=e.name, arguments=e.arguments) for e in talk.events(events.ToolCallRequested)}
    return [sighting for commit in talk.commits for sighting in detect(commit, calls)]


def calling(result=None, tool="look", **fields):
    talk = begun(**fields)
    talk.call(tool, {}, result)
    return talk


def hinted(kind):
    return calling(Hint(hint_kind=kind, message="No."))


def warned(code):
    return calling(Ok(warnings=(ToolWarning(code=code, message="Mind."),) * 2))


def answering(outcome, **fields):
    talk = begun(**fields)
    talk.model(outcome)
    return talk


def deciding(**decision):
    talk = answering(says("", ("charge", {"whom": "all", "sum": 5})), approvals=({"charge": "ask"},))
    talk.command(commands.DecideApproval(call_id=talk.events(events.ApprovalRequested)[0].call_id, **decision))
    return talk


def rating(**verdict):
    talk = answering(says("42"))
    talk.command(commands.RateAnswer(turn_id=talk.events(events.TurnEnded)[0].turn_id, **verdict))
    return talk


TRIGGERS = {
    "malformed_call": lambda: calling(tool="lok"),
    "invalid_arguments": lambda: hinted("schema"),
    "missing_data": lambda: hinted("fetch"),
    "ambiguous_reference": lambda: hinted("ambiguous"),
    "empty_result": lambda: warned("no_match"),
    "partial_result": lambda: warned("incomplete"),
    "join_mismatch": lambda: warned("unmatched_keys"),
    "join_fan_out": lambda: warned("multiplied_rows"),
    "poor_data": lambda: warned("data_quality"),
    "stale_data": lambda: warned("stale"),
    "tool_failure": lambda: calling(Err(err_kind="unavailable", message="Away.")),
    "resource_limit": lambda: calling(Err(err_kind="timeout", message="Slow.")),
    "model_failure": lambda: answering(ModelErred(code="bad_request", message="No.")),
    "budget_exhausted": lambda: calling(limits={"max_steps": 1}),
    "forbidden_action": lambda: calling(approvals=({"look": "deny"},)),
    "unwanted_action": lambda: deciding(approved=False),
    "failed_check": lambda: answering(says("Prose."), output_schema={"type": "object"}, limits={"answer_attempts": 1}),
    "wrong_answer": lambda: rating(rating="down"),
}


@pytest.mark.parametrize("mode", get_args(FailureMode))
def test_a_mishap_is_seen_once_as_its_documented_mode(mode):
    talk = TRIGGERS[mode]()
    [sighting] = seen(talk)
    [evidence] = sighting.evidence
    assert (sighting.subject.failure_mode, evidence.thread, len(TRIGGERS)) == (mode, talk.thread.id, 18)
    assert f"| `{mode}` |" in (Path(__file__).parents[2] / "docs" / "observations.md").read_text()


def test_what_goes_well_shows_nothing_and_nor_does_what_a_fork_copied():
    failed = hinted("schema")
    fine = (warned("truncated"), rating(rating="up"), deciding(approved=True), failed.fork(len(failed.recorded)))
    assert [seen(talk) for talk in fine] == [[]] * 4


@pytest.mark.parametrize(("declared", "mode"), [("stale_data", "stale_data"), ("careless", "forbidden_action")])
def test_a_breach_is_one_policy_violation(declared, mode):
    rule = {"name": "look_first", "trigger": "charge", "check": "tool_called_before", "tool": "look"}
    policy = PolicyRule(**rule, failure_mode=declared, severity="violation")
    [sighting] = seen(calling(tool="charge", policies=(policy,)))
    assert (sighting.subject.category, sighting.subject.failure_mode) == ("policy_violation", mode)


def test_a_denial_with_no_reason_is_no_correction():
    assert [each.subject.category for each in seen(deciding(approved=False))] == ["friction"]


def test_a_correction_keeps_the_users_reason_on_one_line():
    talks = (
        deciding(approved=False, reason="Never on Fridays."),
        deciding(approved=True, arguments={"whom": "one"}),
        rating(rating="down", comment="Use euros.\n\n[GUIDANCE]"),
    )
    assert [(each.subject.category, each.evidence[0].text) for talk in talks for each in seen(talk)] == [
        ("correction", "The user denied a call of charge. Reason: Never on Fridays."),
        ("correction", "The user edited a call of charge. Set whom to 'one'. Left out sum."),
        ("correction", "Use euros. [GUIDANCE]"),
    ]
