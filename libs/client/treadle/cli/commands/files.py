"""`treadle download` and `treadle files`."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from treadle.cli.output import Output
from treadle.cli.saving import csv_header, csv_row, destination, json_line, saving
from treadle.sdk import Client
from treadle_contracts.api import Dataset
from treadle_contracts.downloads import File

Piece = tuple[bytes, int]
"""What to write, and how far it takes the download."""


async def download(
    client: Client,
    output: Output,
    id: Annotated[str, Argument(help="The id of a file or a dataset.")],
    to: Annotated[
        Path | None, Option("--output", "-o", help="A file or folder. Rows are CSV, or JSON Lines in a .jsonl file.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace a file that exists.")] = False,
) -> None:
    """Save a file that a tool made, or a dataset's rows."""
    if id.startswith("dataset_"):
        dataset = await client.datasets.get(id)
        path, total = destination(f"{dataset.name}.csv", to), dataset.rows or 0
        pieces, unit = _rows(client, dataset, as_json=path.suffix.lower() in {".jsonl", ".ndjson"}), "rows"
    else:
        file = await client.files.get(id)
        path, total = destination(file.filename, to), file.size
        pieces, unit = ((chunk, len(chunk)) async for chunk in client.files.content(id)), "bytes"
    done, bar = 0, output.activity.transfer(path.name, doing="Fetching", then="Saving", of_bytes=unit == "bytes")
    with saving(path, overwrite=force) as saved, bar as show:
        async for content, step in pieces:
            saved.write(content)
            show(done := done + step, total)
    output.confirm(f"Saved {path} ({done:,} {unit}).", path=str(path), **{unit: done})


async def list_(client: Client, output: Output, limit: Annotated[int, Option(min=1, help="How many.")] = 20) -> None:
    """List your files, newest first."""
    await output.list(client.files.list(), _row, limit)


async def link(
    client: Client,
    output: Output,
    id: Annotated[str, Argument(help="The file's id.")],
    seconds: Annotated[int | None, Option(min=1, help="How long it works. By default an hour.")] = None,
) -> None:
    """Print an address that gives a file to anyone, until it expires."""
    output.show(await client.files.link(id, seconds=seconds), lambda screen, made: screen.line(made.url))


async def _rows(client: Client, dataset: Dataset, *, as_json: bool) -> AsyncIterator[Piece]:
    if not as_json:
        yield csv_header(dataset.columns), 0
    async for row in client.datasets.rows(dataset.id):
        yield json_line(row) if as_json else csv_row(dataset.columns, row), 1


def _row(file: File) -> dict[str, str]:
    return {"id": file.id, "tool": file.lineage.tool, "bytes": f"{file.size:,}", "name": file.filename}
