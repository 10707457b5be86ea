"""`treadle rules`."""

from typing import Annotated

from typer import Argument, Option

from treadle.cli.output import Output
from treadle.sdk import Client
from treadle.terminal.amounts import moment
from treadle.terminal.screen import Screen
from treadle_contracts import routing
from treadle_contracts.rules import Rule

RuleId = Annotated[str, Argument(metavar="RULE", help="The rule's id.")]


async def list_(
    client: Client,
    output: Output,
    status: Annotated[str | None, Option(help="Only these: proposed, active, retired or vetoed.")] = None,
) -> None:
    """List your routing rules, your region's and the tenant's."""
    await output.list(client.rules.list(status=status), _row)


async def show(client: Client, output: Output, rule: RuleId) -> None:
    """Explain a rule: its evidence, its numbers and its history."""
    output.show(await client.rules.get(rule), _draw)


async def veto(client: Client, output: Output, rule: RuleId) -> None:
    """End a rule for good. A shared rule takes an admin."""
    output.show(await client.rules.veto(rule), _draw)


async def skip(client: Client, output: Output, rule: RuleId) -> None:
    """Opt out of a shared rule. It still applies to others."""
    output.show(await client.rules.opt_out(rule), _draw)


def _row(rule: Rule) -> dict[str, str]:
    return {
        "id": rule.id,
        "scope": f"{rule.scope.level} {rule.scope.name}".strip(),
        "status": f"{rule.status}, opted out" if rule.opted_out else rule.status,
        "confidence": f"{rule.confidence:.2f}",
        "rule": _in_words(rule.action),
    }


def _in_words(action: routing.Action) -> str:
    match action:
        case routing.ToolSelection():
            return f"Prefer {action.tool} to {action.instead_of or 'other tools'}."
        case routing.ValidationGate():
            return f"Call {action.after} before {action.tool}."
        case routing.DefaultParameter():
            return f"The {action.argument} of {action.tool} is {action.value} by default."
        case routing.WorkflowTemplate():
            return f"Use {', then '.join(action.steps)}."
    return action.instruction


def _draw(screen: Screen, rule: Rule) -> None:
    arms = {name: f"{arm.score:.2f} over {arm.conversations} conversations" for name, arm in rule.trial}
    links = ", ".join(f"{link.thread} #{link.sequence}" for link in rule.support.links)
    screen.fields(_row(rule) | arms | {"evidence": links or f"From {rule.support.users} users"})
    screen.table([{"when": moment(each.at), "status": each.status, "why": each.reason} for each in rule.history])
