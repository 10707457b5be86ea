"""`treadle dream`."""

from typing import Annotated

from typer import Argument, Option

from treadle.cli.output import Output
from treadle.sdk import Client
from treadle.terminal.amounts import moment
from treadle.terminal.errors import CommandError
from treadle.terminal.screen import Screen
from treadle_contracts.dreams import Dream, DreamStep


async def run(
    client: Client, output: Output, wait: Annotated[bool, Option(help="Wait for its report.")] = True
) -> None:
    """Start a dream for your tenant now."""
    started = await client.dreams.start()
    if not wait:
        return output.confirm(f"Started {started.id}.", id=started.id)
    output.note(f"Started {started.id}. It goes on if you stop waiting.")
    output.show(dream := await client.dreams.wait(started.id), _draw)
    if dream.status == "failed":
        raise CommandError("A step of the dream failed. The next dream goes over the same activity.")
    return None


async def list_(client: Client, output: Output) -> None:
    """List your tenant's dreams, newest first."""
    await output.list(client.dreams.list(), _row)


async def show(client: Client, output: Output, dream: Annotated[str, Argument(help="The dream's id.")]) -> None:
    """Show what a dream changed."""
    output.show(await client.dreams.get(dream), _draw)


def _row(dream: Dream) -> dict[str, str]:
    return {"id": dream.id, "started": moment(dream.started_at), "trigger": dream.trigger, "status": dream.status}


def _draw(screen: Screen, dream: Dream) -> None:
    screen.fields(_row(dream) | {"model calls": dream.model_calls} | {step.name: _told(step) for step in dream.steps})


def _told(step: DreamStep) -> str:
    counts = ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in step.changes.items() if count)
    return step.error or counts or ("no change" if step.status == "completed" else step.status)
