"""`treadle catalog`."""

from typing import Annotated

from typer import Argument, Option

from treadle.cli.output import Output
from treadle.sdk import Client
from treadle.terminal.amounts import moment
from treadle.terminal.screen import Screen
from treadle_contracts.catalog import Entry, EntryDetails, EntryLineage, Order
from treadle_contracts.entries import EntryType

EntryId = Annotated[str, Argument(metavar="ENTRY", help="The id of a dataset, a file or a document.")]
OfType = Annotated[EntryType | None, Option(help="Only entries of this type.")]
Limit = Annotated[int, Option(min=1, help="How many.")]


async def list_(
    client: Client,
    output: Output,
    type: OfType = None,
    order: Annotated[Order, Option(help="Hottest first, or newest.")] = "temperature",
    limit: Limit = 50,
) -> None:
    """List your entries and those shared with your tenant."""
    await output.list(client.catalog.list(type=type, order=order), _row, limit)


async def search(
    client: Client,
    output: Output,
    text: Annotated[str, Argument(help="What the entry is about.")],
    type: OfType = None,
    limit: Limit = 10,
) -> None:
    """Find entries by meaning."""
    await output.list(client.catalog.search(text, type=type, limit=limit), _row)


async def show(client: Client, output: Output, entry: EntryId) -> None:
    """Show an entry, with a dataset's column roles, quality warnings and suggested analyses."""
    output.show(await client.catalog.get(entry), _draw)


async def lineage(client: Client, output: Output, entry: EntryId) -> None:
    """Show what an entry was made from, and what was made from it."""
    output.show(await client.catalog.lineage(entry), _draw_lineage)


async def share(client: Client, output: Output, entry: EntryId) -> None:
    """Let everyone in your tenant find and read an entry."""
    output.show(await client.catalog.share(entry), lambda screen, shared: screen.line(f"Shared {shared.name}."))


async def unshare(client: Client, output: Output, entry: EntryId) -> None:
    """Make an entry private again."""
    output.show(await client.catalog.unshare(entry), lambda screen, own: screen.line(f"{own.name} is private."))


async def keep(client: Client, output: Output, entry: EntryId) -> None:
    """Make a derived table or a snapshot durable, so that no clean-up removes it."""
    output.show(await client.catalog.keep(entry), lambda screen, kept: screen.line(f"{kept.name} is durable."))


async def delete(client: Client, output: Output, entry: EntryId) -> None:
    """Delete a dataset or a file. Conversations that have a table attached can still read it."""
    await client.catalog.delete(entry)
    output.confirm(f"Deleted {entry}.", id=entry, deleted=True)


def _row(entry: Entry) -> dict[str, str]:
    return {
        "id": entry.id,
        **({} if entry.score is None else {"score": f"{entry.score:.2f}"}),
        "type": entry.entry_type,
        "temperature": str(entry.temperature),
        "access": "shared" if entry.shared else "private",
        "name": entry.name or f"({entry.status})",
    }


def _draw(screen: Screen, entry: EntryDetails) -> None:
    fields = entry.model_dump(include={"owner", "durable", "rows", "domain", "summary"})
    if known := entry.intelligence:
        fields["quality"] = "\n".join(warning.message for warning in known.warnings)
        fields["suggestions"] = "\n".join(known.suggestions)
    screen.fields(_row(entry) | {"created": moment(entry.created_at)} | fields)
    screen.table([{"column": column.name, "role": column.role} for column in (known.columns if known else ())])


def _draw_lineage(screen: Screen, found: EntryLineage) -> None:
    rows = [{"relation": f"{each.distance} up"} | _row(each) for each in reversed(found.upstream)]
    rows += [{"relation": f"{each.distance} down"} | _row(each) for each in found.downstream]
    screen.table(rows)
    if found.truncated or not rows:
        screen.line("There are more, further off." if rows else "It has no sources, and nothing was made from it.")
