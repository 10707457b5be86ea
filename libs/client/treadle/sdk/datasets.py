import asyncio
import io
import os
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Literal

from treadle.sdk.errors import TreadleError, failure
from treadle.sdk.threads import Threads
from treadle.sdk.transport import POLL_SECONDS, Transport, parse, segment
from treadle_contracts.api import Dataset
from treadle_contracts.problems import Problem
from treadle_contracts.relationships import Relationship
from treadle_contracts.values import Json, Page

OnProgress = Callable[[int, int], None]
"""Takes the bytes sent so far, and the file's size. A retry starts again from none."""


class Datasets:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def upload(
        self,
        file: str | os.PathLike[str],
        *,
        conversation_id: str | None = None,
        name: str | None = None,
        encoding: str | None = None,
        decimal: Literal[".", ","] | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        separator: str | None = None,
        header_row: int | None = None,
        sheet: str | None = None,
        on_progress: OnProgress | None = None,
        idempotency_key: str | None = None,
    ) -> Dataset:
        """Stream a file from disk, and wait until it is a table. Any further tables are in `others`."""
        path = Path(file)
        spelling = {"encoding": encoding, "decimal": decimal, "date_order": date_order}
        form = {"name": name, "separator": separator, "header_row": header_row, "sheet": sheet, **spelling}
        with await asyncio.to_thread(WatchedFile, path, on_progress) as content:
            response = await self._transport.upload(
                "/v1/datasets", idempotency_key, path.name, content, conversation_id=conversation_id, **form
            )
        if (dataset := parse(response, Dataset)).status == "ready":
            return dataset
        dataset = await self._once_ready(dataset)
        return dataset.model_copy(update={"others": tuple([await self._once_ready(each) for each in dataset.others])})

    async def get(self, dataset_id: str) -> Dataset:
        return parse(await self._transport.get(f"/v1/datasets/{segment(dataset_id)}"), Dataset)

    def rows(self, dataset_id: str, *, skip: int = 0) -> AsyncIterator[Json]:
        """In their stored order, fetching each page when it is reached."""
        return self._transport.items(f"/v1/datasets/{segment(dataset_id)}/rows", Page[Json], str(skip))

    def relationships(self, dataset_id: str) -> AsyncIterator[Relationship]:
        """The weightiest first."""
        return self._transport.items(f"/v1/datasets/{segment(dataset_id)}/relationships", Page[Relationship])

    def list(self) -> AsyncIterator[Dataset]:
        """Newest first."""
        return self._transport.items("/v1/datasets", Page[Dataset])

    async def _once_ready(self, dataset: Dataset) -> Dataset:
        while dataset.status == "reading":
            await asyncio.sleep(POLL_SECONDS)
            dataset = await self.get(dataset.id)
        if dataset.status == "failed":
            raise failure(422, "unreadable_table", dataset.error or f"{dataset.filename} is not a table.")
        if not dataset.conversation_id:
            return dataset
        # The catalog knows first. A question asked now would not see the table, which its conversation may rename.
        events = Threads(self._transport).events(dataset.conversation_id, follow=True)
        while True:
            event = await anext(events)
            if event.type == "dataset_attached" and event.data["dataset_id"] == dataset.id:
                return dataset.model_copy(update={"name": event.data["table"]["name"]})
            if event.type == "command_refused" and event.data["command_id"] == dataset.id:
                raise TreadleError(Problem.model_validate(event.data["problem"]))


class WatchedFile(io.FileIO):
    def __init__(self, path: Path, on_progress: OnProgress | None) -> None:
        if path.exists() and not path.is_file():
            raise OSError(
                f"{path} is not a regular file, which an upload needs in order to retry. Save it to one first."
            )
        super().__init__(path)
        self._on_progress, self._size = on_progress, path.stat().st_size

    def read(self, size: int | None = -1, /) -> bytes:
        piece = super().read(size)
        if self._on_progress and piece:
            self._on_progress(self.tell(), self._size)
        return piece
