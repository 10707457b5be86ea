"""How each type of routing rule changes a turn."""

import pytest

from tests.knowledge.recalling import Advised
from tests.turns.talk import config, says, spec
from treadle_contracts.conversations import commands, events
from treadle_contracts.policies import PolicyRule
from treadle_contracts.routing import DefaultParameter, OutputFormat, ToolSelection, ValidationGate, WorkflowTemplate

CHARGE = spec("charge").model_copy(update={"parameters": {"properties": {"currency": {}, "amount": {}}}})
TOOLS = (spec("look"), CHARGE, spec("guess"), spec("broken", withheld="No sandbox."))
EUROS = DefaultParameter(tool="charge", argument="currency", value="EUR")
GATE = ValidationGate(tool="charge", after="look")


def in_force(talk):
    return [rule.action for event in talk.events(events.KnowledgeRecalled) for rule in event.rules]


@pytest.mark.parametrize(
    ("action", "told"),
    [
        (ToolSelection(tool="look", instead_of="guess"), "- Prefer the tool look to guess where it fits."),
        (WorkflowTemplate(steps=("look", "charge")), "- Calling these in order has worked: look, charge."),
        (OutputFormat(instruction="Use a table."), "- In your answer: Use a table."),
    ],
)
def test_advice_is_given_in_each_turn_that_has_the_rule(action, told):
    talk = Advised(config(tools=TOOLS))
    for _ in range(2):
        talk.ask("Go", actions=[action])
        assert talk.opening.startswith("[GUIDANCE]")
        assert talk.opening.endswith(f"{told}\n\n[USER_MESSAGE]\nGo")
        talk.model(says("Done."))
    talk.ask("Go")
    assert (talk.opening, in_force(talk)) == ("Go", [action, action])
    talk.check_replay()


def test_a_gate_turns_down_a_models_call_until_the_other_has_succeeded():
    talk = Advised(config(tools=TOOLS))
    talk.ask(actions=[GATE])
    assert "look must be called before charge" in talk.call("charge")
    [breach] = talk.events(events.PolicyBreached)
    assert (breach.rule.name, talk.events(events.ToolCallFinished)[0].ran) == ("rule_0", False)
    talk.call("look")
    talk.model(says("", ("charge", {})))
    assert [call.name for call in talk.tools()] == ["charge"]
    talk.check_replay()


def test_rules_leave_a_persons_own_call_alone():
    talk = Advised(config(tools=TOOLS))
    talk.ask(actions=[GATE, EUROS])
    talk.command(commands.CallTool(name="charge", arguments={}))
    assert [(call.name, call.arguments) for call in talk.tools()] == [("charge", {})]


def test_a_default_is_filled_in_before_approval_and_never_replaces_a_value():
    talk = Advised(config(tools=TOOLS, approvals=({"charge": "ask"},)))
    talk.ask(actions=[EUROS])
    talk.model(says("", ("charge", {"amount": 5}), ("charge", {"currency": None})))
    filled, given = talk.events(events.ToolCallRequested)
    assert (filled.defaulted, given.defaulted, given.arguments) == (("currency",), (), {"currency": None})
    assert talk.events(events.ApprovalRequested)[0].arguments == filled.arguments == {"amount": 5, "currency": "EUR"}
    assert talk.tools() == []
    talk.command(commands.DecideApproval(call_id=filled.call_id, approved=True))
    assert [call.arguments for call in talk.tools()] == [filled.arguments]
    assert '{"currency": "EUR"}' in talk.events(events.ToolCallFinished)[0].rendered
    talk.check_replay()


def test_a_default_is_held_to_the_policies():
    never = {"check": "call_limit", "limit": 0, "failure_mode": "x", "severity": "violation"}
    policy = PolicyRule(name="no-euros", trigger="charge", when_arguments_contain="eur", **never)
    talk = Advised(config(tools=TOOLS, policies=(policy,)))
    talk.ask(actions=[EUROS])
    assert "Policy no-euros" in talk.call("charge")


def test_only_rules_that_can_change_the_turn_are_recorded():
    prefer = ToolSelection(tool="look", instead_of="guess")
    idle = [
        ToolSelection(tool="absent"),
        ToolSelection(tool="guess", instead_of="look"),
        ValidationGate(tool="charge", after="broken"),
        ValidationGate(tool="look", after="charge"),
        ValidationGate(tool="guess", after="guess"),
        DefaultParameter(tool="charge", argument="currency", value="USD"),
        DefaultParameter(tool="charge", argument="colour", value="red"),
        WorkflowTemplate(steps=("look", "absent")),
        OutputFormat(instruction="Use a table."),
    ]
    for schema in ({"type": "object"}, None):
        talk = Advised(config(tools=TOOLS, output_schema=schema))
        talk.ask(actions=[prefer, GATE, EUROS, *idle], delegate=schema is None)
        assert in_force(talk) == [prefer, GATE, EUROS]


def test_a_fork_without_the_tool_that_opens_a_gate_drops_the_gate():
    talk = Advised(config(tools=TOOLS))
    talk.ask(actions=[GATE])
    fork = talk.fork(talk.state.sequence, config=config(tools=(CHARGE,)))
    fork.model(says("", ("charge", {})))
    assert [call.name for call in fork.tools()] == ["charge"]
    fork.check_replay()
