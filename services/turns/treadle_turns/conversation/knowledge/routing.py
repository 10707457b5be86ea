"""How each type of routing rule changes a turn. None can grant a tool, or take away an approval or a policy."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from treadle_contracts import routing
from treadle_contracts.agents import TurnConfig
from treadle_contracts.policies import PolicyRule
from treadle_contracts.routing import Action, RuleInForce
from treadle_contracts.values import Json


def in_force(rules: Iterable[RuleInForce], config: TurnConfig, *, delegate: bool) -> tuple[RuleInForce, ...]:
    """Those that can change this turn, since each is judged by how its turns go. Of two that clash, the first wins."""
    kept: list[RuleInForce] = []
    for rule in rules:
        if _fits(rule.action, config, delegate) and not _clashes(rule.action, [each.action for each in kept]):
            kept.append(rule)
    return tuple(kept)


def tools_named(action: Action) -> tuple[str, ...]:
    match action:
        case routing.ToolSelection():
            return (action.tool, action.instead_of) if action.instead_of else (action.tool,)
        case routing.ValidationGate():
            return action.tool, action.after
        case routing.DefaultParameter():
            return (action.tool,)
        case routing.WorkflowTemplate():
            return action.steps
    return ()


def tools_urged(rules: Iterable[RuleInForce]) -> Iterator[str]:
    """Those that the model is steered to, and so must be shown."""
    for rule in rules:
        match rule.action:
            case routing.ToolSelection(tool=tool) | routing.ValidationGate(after=tool):
                yield tool
            case routing.WorkflowTemplate(steps=steps):
                yield from steps


def advice(rules: Iterable[RuleInForce]) -> Iterator[str]:
    for rule in rules:
        match rule.action:
            case routing.ToolSelection(tool=tool, instead_of=other):
                yield f"Prefer the tool {tool}{f' to {other}' if other else ''} where it fits."
            case routing.WorkflowTemplate(steps=steps):
                yield f"Calling these in order has worked: {', '.join(steps)}."
            case routing.OutputFormat(instruction=instruction):
                yield f"In your answer: {instruction}"


def gates(rules: Iterable[RuleInForce]) -> Iterator[PolicyRule]:
    for rule in rules:
        if isinstance(gate := rule.action, routing.ValidationGate):
            yield PolicyRule(
                name=rule.id,
                trigger=gate.tool,
                check="tool_called_before",
                tool=gate.after,
                failure_mode=routing.GATE_FAILURE_MODE,
                severity="violation",
            )


def defaults(rules: Iterable[RuleInForce], tool: str, arguments: Json) -> Json:
    """For the arguments that a call leaves out."""
    offered = (rule.action for rule in rules if isinstance(rule.action, routing.DefaultParameter))
    return {each.argument: each.value for each in offered if each.tool == tool and each.argument not in arguments}


def _fits(action: Action, config: TurnConfig, delegate: bool) -> bool:
    if isinstance(action, routing.OutputFormat):
        return config.output_schema is None and not delegate  # Otherwise no person reads the answer as it is written.
    if isinstance(action, routing.DefaultParameter):
        spec = config.tool(action.tool)
        if not spec or action.argument not in spec.parameters.get("properties", ()):
            return False
    return all(_may_call(name, config) for name in tools_named(action))


def _may_call(name: str, config: TurnConfig) -> bool:
    if not (spec := config.tool(name)) or not spec.shown or config.permission(name) == "deny":
        return False
    narrowed = (skill.allowed_tools for skill in config.skills if skill.always_on and skill.allowed_tools is not None)
    return all(any(fnmatchcase(name, pattern) for pattern in allowed) for allowed in narrowed)


def _clashes(action: Action, earlier: Sequence[Action]) -> bool:
    match action:
        case routing.DefaultParameter(tool=tool, argument=argument):
            return argument in defaults((RuleInForce(id="", action=each) for each in earlier), tool, {})
        case routing.ToolSelection(tool=tool, instead_of=str(other)):
            return routing.ToolSelection(tool=other, instead_of=tool) in earlier
        case routing.ValidationGate():
            return _waits_for(action.after, action.tool, earlier)  # A circle of gates would shut its tools for good.
    return False


def _waits_for(tool: str, other: str, actions: Sequence[Action]) -> bool:
    before = (gate.after for gate in actions if isinstance(gate, routing.ValidationGate) and gate.tool == tool)
    return tool == other or any(_waits_for(each, other, actions) for each in before)
