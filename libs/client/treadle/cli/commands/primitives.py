"""`treadle primitives`."""

from collections.abc import AsyncIterator, Sequence
from typing import Annotated

from typer import Argument, Option

from treadle.cli.output import Output
from treadle.sdk import Client
from treadle.terminal.amounts import moment
from treadle.terminal.errors import CommandError
from treadle.terminal.screen import Screen
from treadle_contracts.primitives.definitions import Implementation, PrimitiveSummary, Version
from treadle_contracts.primitives.views import CandidateView, Primitive
from treadle_contracts.tools import Ok

PrimitiveName = Annotated[str, Argument(metavar="NAME", help="The primitive's name.")]
CandidateId = Annotated[str, Argument(metavar="CANDIDATE", help="The id that write_tool_code gave.")]


async def list_(client: Client, output: Output) -> None:
    """List the tenant's primitives, newest first."""
    await output.list(client.primitives.list(), _row)


async def search(
    client: Client,
    output: Output,
    query: Annotated[str, Argument(help="What the tool should do.")],
    limit: Annotated[int, Option(min=1, max=1000, help="How many to show.")] = 10,
) -> None:
    """Find primitives by meaning, the nearest first."""
    found = await client.primitives.search(query, limit=limit)
    await output.list(_each(found), _row)


async def show(client: Client, output: Output, name: PrimitiveName) -> None:
    """Show each version of a primitive, with its contract, provenance and code."""
    output.show(await client.primitives.get(name), _draw)


async def candidate(client: Client, output: Output, id: CandidateId) -> None:
    """Show a candidate, with its contract, review and code."""
    output.show(await client.primitives.candidate(id), _draw_candidate)


async def register(
    client: Client,
    output: Output,
    id: CandidateId,
    name: Annotated[str | None, Option(help="In place of the name that the model chose.")] = None,
    new_version: Annotated[bool, Option("--new-version", help="Succeed the primitive of this name.")] = False,
) -> None:
    """Approve a reviewed candidate, which makes it a tool of the whole tenant."""
    result = await client.tools.call("register_tool", {"candidate": id, "name": name, "new_version": new_version})
    if not isinstance(result, Ok):
        raise CommandError(result.message)
    for warning in result.warnings:
        output.note(warning.message, "yellow")
    output.confirm(f"Registered {result.data['name']}, pinned as {result.data['pinned_name']}.", **result.data)


async def retire(
    client: Client,
    output: Output,
    name: PrimitiveName,
    version: Annotated[int | None, Option(min=1, help="Only this one.")] = None,
) -> None:
    """Take a primitive, or one version of it, out of use."""
    await client.primitives.retire(name, version=version)
    output.confirm(
        f"Retired {f'version {version} of ' * bool(version)}{name}.", name=name, version=version, retired=True
    )


async def _each(found: Sequence[PrimitiveSummary]) -> AsyncIterator[PrimitiveSummary]:
    for primitive in found:
        yield primitive


def _row(primitive: PrimitiveSummary) -> dict[str, str]:
    version = "retired" if primitive.retired else str(primitive.version)
    return {"name": primitive.name, "version": version, "level": primitive.level, "description": primitive.description}


def _draw(screen: Screen, primitive: Primitive) -> None:
    for version in primitive.versions:
        _draw_code(screen, version, _history(version))


def _history(version: Version) -> dict[str, object]:
    times = {
        "registered_at": moment(version.registered_at),
        "retired_at": version.retired_at and moment(version.retired_at),
    }
    return {"pinned_name": version.pinned_name, **times, **dict(version.provenance)}


def _draw_candidate(screen: Screen, found: CandidateView) -> None:
    _draw_code(screen, found, found.model_dump(exclude={"contract", "code"}) | {"digest": found.digest})


def _draw_code(screen: Screen, tool: Implementation, fields: dict[str, object]) -> None:
    screen.fields(dict(tool.contract) | fields)
    screen.line(f"\n{tool.code.rstrip()}\n")
