"""`treadle kits`."""

from typing import Annotated

from typer import Argument, Option

from treadle.cli.output import Output
from treadle.sdk import Client
from treadle.terminal.screen import Screen
from treadle_contracts.kits import Kit

KitId = Annotated[str, Argument(metavar="KIT", help="The kit's id.")]
DatasetId = Annotated[str, Argument(metavar="DATASET", help="The dataset's id.")]
Name = Annotated[str, Argument(help="What to call the kit.")]
Reason = Annotated[str | None, Option(help="Why it belongs.")]


async def create(
    client: Client,
    output: Output,
    name: Name,
    datasets: Annotated[list[str] | None, Argument(help="The ids of its datasets.")] = None,
    reason: Reason = None,
) -> None:
    """Make a pinned kit."""
    output.show(await client.kits.create(name, datasets or (), reason=reason), _draw)


async def list_(client: Client, output: Output) -> None:
    """List your kits, the hottest first."""
    await output.list(client.kits.list(), _row)


async def show(client: Client, output: Output, kit: KitId) -> None:
    """Show a kit's datasets, and why each belongs."""
    output.show(await client.kits.get(kit), _draw)


async def add(client: Client, output: Output, kit: KitId, dataset: DatasetId, reason: Reason = None) -> None:
    """Add a dataset. No dream takes it out."""
    output.show(await client.kits.add(kit, dataset, reason=reason), _draw)


async def remove(client: Client, output: Output, kit: KitId, dataset: DatasetId) -> None:
    """Take a dataset out. No dream puts it back."""
    output.show(await client.kits.remove(kit, dataset), _draw)


async def rename(client: Client, output: Output, kit: KitId, name: Name) -> None:
    """Give a kit another name."""
    output.show(await client.kits.change(kit, name=name), _draw)


async def pin(client: Client, output: Output, kit: KitId) -> None:
    """Have dreams leave a kit as it is."""
    output.show(await client.kits.change(kit, pinned=True), _draw)


async def unpin(client: Client, output: Output, kit: KitId) -> None:
    """Let dreams change a kit's members."""
    output.show(await client.kits.change(kit, pinned=False), _draw)


async def delete(client: Client, output: Output, kit: KitId) -> None:
    """Delete a kit. Its datasets stay, and no dream finds it again."""
    await client.kits.delete(kit)
    output.confirm(f"Deleted {kit}.", id=kit, deleted=True)


def _row(kit: Kit) -> dict[str, str]:
    return {
        "id": kit.id,
        "temperature": str(kit.temperature),
        "datasets": str(len(kit.members)),
        "pinned": "yes" if kit.pinned else "no",
        "name": kit.name,
    }


def _draw(screen: Screen, kit: Kit) -> None:
    screen.fields(_row(kit))
    if kit.members:
        screen.table([{"dataset": each.dataset_id, "table": each.name, "reason": each.reason} for each in kit.members])
