"""Which rules a turn gets."""

from collections.abc import Iterable

from treadle_contracts import routing
from treadle_contracts.routing import Action, RuleInForce
from treadle_contracts.rules import Rule
from treadle_fabric.routing.trials import drawn

MAX_IN_FORCE = 12
_NARROWEST_FIRST = ("user", "region", "tenant")


def in_force(rules: Iterable[Rule], conversation_id: str) -> tuple[RuleInForce, ...]:
    """Of two in conflict the narrower wins, and then the one with more confidence."""
    chosen: list[RuleInForce] = []
    for rule in sorted(rules, key=lambda rule: (_NARROWEST_FIRST.index(rule.scope.level), -rule.confidence, rule.id)):
        free = not any(conflict(rule.action, other.action) for other in chosen)
        if free and not rule.opted_out and drawn(rule.id, rule.status, conversation_id):
            chosen.append(RuleInForce(id=rule.id, action=rule.action))
    return tuple(chosen[:MAX_IN_FORCE])


def conflict(one: Action, other: Action) -> bool:
    match one, other:
        case routing.ToolSelection() as a, routing.ToolSelection() as b:
            return a.instead_of in (b.tool, b.instead_of) or a.tool == b.instead_of
        case routing.ValidationGate() as a, routing.ValidationGate() as b:
            # Gates never chain, so no ring of them can lock its tools out.
            return a.tool in (b.tool, b.after) or a.after == b.tool
        case routing.DefaultParameter() as a, routing.DefaultParameter() as b:
            return (a.tool, a.argument) == (b.tool, b.argument)
        case routing.WorkflowTemplate() as a, routing.WorkflowTemplate() as b:
            return a.steps[0] == b.steps[0]
    return isinstance(one, routing.OutputFormat) and isinstance(other, routing.OutputFormat)
