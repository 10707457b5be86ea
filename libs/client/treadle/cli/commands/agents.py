"""`treadle agents`."""

from typing import Annotated

from typer import Argument

from treadle.cli.output import Output
from treadle.sdk import Client
from treadle.terminal.screen import HEADING, Screen
from treadle_contracts.agent_views import AgentSummary, AgentView


async def list_(client: Client, output: Output) -> None:
    """List the agents."""
    await output.list(client.agents.list(), _row)


async def show(client: Client, output: Output, name: Annotated[str, Argument(help="The agent's name.")]) -> None:
    """Show an agent, with its bases and your tenant's settings merged in."""
    output.show(await client.agents.get(name), _draw)


def _row(agent: AgentSummary) -> dict[str, str]:
    description = f"Unusable: {agent.problem}" if agent.problem else agent.description
    return {"name": agent.name, "model": agent.model or "-", "description": description}


def _draw(screen: Screen, agent: AgentView) -> None:
    screen.fields(agent.model_dump(exclude={"instructions"}))
    screen.line("\nInstructions", HEADING)
    screen.line(agent.instructions)
