"""`treadle upload` and `treadle datasets`."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from treadle.cli.options import Limit, Reading
from treadle.cli.output import Output
from treadle.sdk import Client
from treadle.terminal.activity import describe_dataset
from treadle.terminal.amounts import moment
from treadle.terminal.screen import Screen
from treadle_contracts.api import Dataset


async def upload(
    client: Client,
    output: Output,
    files: Annotated[list[Path], Argument(metavar="FILE...", exists=True, dir_okay=False)],
    reading: Reading,
    conversation: Annotated[
        str | None, Option("--conversation", "-c", metavar="ID", help="Attach the tables to a conversation.")
    ] = None,
) -> None:
    """Turn CSV, Excel, JSON or Parquet files, zipped or not, into tables."""
    if reading.name and len(files) > 1:
        raise BadParameter("It names one table, so it needs exactly one file.", param_hint="--name")
    for file in files:
        dataset = await send_file(client, output, file, reading, conversation)
        output.show(dataset, lambda screen, uploaded: screen.line(describe_dataset(uploaded)))


async def list_(client: Client, output: Output, limit: Limit = 50) -> None:
    """List your datasets, newest first."""
    await output.list(client.datasets.list(), _row, limit)


async def show(client: Client, output: Output, dataset: Annotated[str, Argument(help="The dataset's id.")]) -> None:
    """Show a dataset's columns, and what was skipped or converted in reading it."""
    output.show(await client.datasets.get(dataset), _draw)


async def send_file(
    client: Client, output: Output, file: Path, reading: Reading, conversation_id: str | None
) -> Dataset:
    options = {field.name: getattr(reading, field.name) for field in fields(Reading)}
    with output.activity.transfer(file.name, then="Reading") as advance:
        return await client.datasets.upload(file, conversation_id=conversation_id, on_progress=advance, **options)


def _row(dataset: Dataset) -> dict[str, str]:
    return {
        "id": dataset.id,
        "created": moment(dataset.created_at),
        "table": dataset.name or f"({dataset.status})",
        "rows": "" if dataset.rows is None else f"{dataset.rows:,}",
        "from": dataset.lineage.tool if dataset.lineage else dataset.filename,
    }


def _draw(screen: Screen, dataset: Dataset) -> None:
    screen.fields(_row(dataset) | {"error": dataset.error, "notes": "\n".join(dataset.notes)})
    screen.table(
        [
            {"column": column.name, "type": column.type, "examples": ", ".join(map(str, column.examples))}
            for column in dataset.columns
        ]
    )
