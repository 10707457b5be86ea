"""`treadle sources`."""

import re
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic_core import from_json, to_jsonable_python
from typer import Argument, Option

from treadle.cli.output import Output
from treadle.sdk import Client
from treadle.terminal.amounts import moment
from treadle.terminal.errors import CommandError
from treadle.terminal.screen import Screen
from treadle_contracts.sources.views import Source, SourceSummary
from treadle_contracts.tools import Ok
from treadle_contracts.values import Json

SourceName = Annotated[str, Argument(metavar="SOURCE", help="The source's name.")]
DefinitionFile = Annotated[Path, Argument(exists=True, dir_okay=False, help="The definition, in YAML or JSON.")]
OpenApiFile = Annotated[
    Path | None, Option(metavar="FILE", exists=True, dir_okay=False, help="Import this document's endpoints.")
]


class _Loader(yaml.SafeLoader):
    """Codes stay text. YAML 1.1 would read the country `NO` as false, and the postcode `02134` as an octal number."""

    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and re.fullmatch(r"(?i)yes|no|on|off|0\d+|\d+[-:]\d.*", value):
            return self.DEFAULT_SCALAR_TAG
        return super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]


async def add(client: Client, output: Output, file: DefinitionFile, openapi: OpenApiFile = None) -> None:
    """Register a REST API."""
    output.show(await client.sources.register(**_definition(file, openapi)), _draw)


async def update(client: Client, output: Output, file: DefinitionFile, openapi: OpenApiFile = None) -> None:
    """Replace the definition of the source that the file names."""
    output.show(await client.sources.change(**_definition(file, openapi)), _draw)


async def list_(client: Client, output: Output) -> None:
    """List the tenant's sources, newest first."""
    await output.list(client.sources.list(), _row)


async def show(client: Client, output: Output, source: SourceName) -> None:
    """Show a source, with its status and endpoints."""
    output.show(await client.sources.get(source), _draw)


async def delete(client: Client, output: Output, source: SourceName) -> None:
    """Delete a source. Its snapshots stay."""
    await client.sources.delete(source)
    output.confirm(f"Deleted {source}.", name=source, deleted=True)


async def refresh(client: Client, output: Output, dataset: Annotated[str, Argument(help="The snapshot's id.")]) -> None:
    """Fetch a snapshot's rows again."""
    if not isinstance(result := await client.sources.refresh(dataset), Ok):
        raise CommandError(result.message)
    for warning in result.warnings:
        if warning.code != "truncated":  # That is of the sample, which is not shown.
            output.note(warning.message, "yellow")
    [table] = result.datasets
    output.confirm(f"{table.name} now has {table.rows} rows.", id=table.id, name=table.name, rows=table.rows)


def _definition(file: Path, openapi: Path | None) -> Json:
    text = _text(file)
    try:
        written = from_json(text) if file.suffix == ".json" else to_jsonable_python(yaml.load(text, _Loader))
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise CommandError(f"{file} is not valid YAML or JSON: {error}") from None
    if not isinstance(written, dict) or not isinstance(written.get("name"), str):
        raise CommandError(f"{file} must hold a definition, with a line such as `name: weather`.")
    return written | {"openapi": _text(openapi)} if openapi else written


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise CommandError(f"{file} is not plain text. Save it as UTF-8.") from None


def _row(source: SourceSummary) -> dict[str, str]:
    return {
        "name": source.name,
        "status": source.status,
        "endpoints": str(source.endpoint_count),
        "url": source.base_url,
    }


def _draw(screen: Screen, source: Source) -> None:
    shown = {"id", "name", "description", "base_url", "status", "consecutive_failures", "last_error"}
    probed = {"probed_at": source.probed_at and moment(source.probed_at)}
    screen.fields(source.model_dump(include=shown) | probed | {"skipped": "\n".join(source.skipped)})
    screen.line()
    screen.table([{"endpoint": name, "request": f"{e.method} {e.path}"} for name, e in source.endpoints.items()])
