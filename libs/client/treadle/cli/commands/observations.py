"""`treadle observations`."""

from typing import Annotated

from typer import Argument, Option

from treadle.cli.output import Output
from treadle.sdk import Client
from treadle.terminal.amounts import moment
from treadle.terminal.screen import Screen
from treadle_contracts.observations import Observation

ObservationId = Annotated[str, Argument(metavar="OBSERVATION", help="The observation's id.")]


async def list_(
    client: Client,
    output: Output,
    category: Annotated[str | None, Option(help="Only these, such as correction or friction.")] = None,
) -> None:
    """List what Treadle has noticed about how you work."""
    await output.list(client.observations.list(category=category), _row)


async def show(client: Client, output: Output, observation: ObservationId) -> None:
    """Show an observation, with the events behind it."""
    output.show(await client.observations.get(observation), _draw)


async def delete(client: Client, output: Output, observation: ObservationId) -> None:
    """Erase an observation. The same events never bring it back."""
    await client.observations.delete(observation)
    output.confirm(f"Deleted {observation}.", id=observation, deleted=True)


def _row(observation: Observation) -> dict[str, str]:
    return {
        "id": observation.id,
        "category": observation.category,
        "confidence": f"{observation.confidence:.2f}",
        "evidence": str(observation.evidence_count),
        "text": observation.text,
    }


def _draw(screen: Screen, observation: Observation) -> None:
    screen.fields(observation.model_dump(exclude_none=True, exclude={"evidence"}))
    screen.table(
        [
            {"when": moment(each.at), "thread": each.thread, "sequence": str(each.sequence), "text": each.text}
            for each in observation.evidence
        ]
    )
