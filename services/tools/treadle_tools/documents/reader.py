"""Carries out `ReadDocument`: fetches the file, has a worker convert it, and stores the passages."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from treadle_contracts.documents import (
    Contents,
    DocumentError,
    DocumentFailed,
    DocumentFile,
    DocumentRead,
    ReadDocument,
)
from treadle_runtime.blobs import Blobs
from treadle_runtime.executor import Job
from treadle_tools.disk import Disk
from treadle_tools.documents.conversion import Converted, convert, failure
from treadle_tools.workers.pool import OutOfMemory, OutOfTime, WorkerFailed, Workers

logger = logging.getLogger(__name__)

MEMORY_MB = 1536
SECONDS = 300


@dataclass(frozen=True, kw_only=True)
class DocumentReader:
    workers: Workers
    disk: Disk
    blobs: Blobs

    async def read(self, job: Job[ReadDocument]) -> DocumentRead | DocumentFailed:
        tenant, upload = job.thread.tenant, job.work.file
        async with self.disk.scratch() as folder:
            await self.blobs.save(tenant, upload.content, folder / "upload")
            if isinstance(read := await self._convert(folder / "upload", upload), DocumentError):
                return DocumentFailed(error=read)
            passages = await self.blobs.put_file(tenant, read.passages)
        return DocumentRead(contents=Contents(passages=passages, count=read.count, pages=read.pages, notes=read.notes))

    async def _convert(self, file: Path, upload: DocumentFile) -> Converted | DocumentError:
        """A worker that fails twice has failed because of the file."""
        for _ in range(2):
            try:
                return await self.workers.run(partial(convert, file, upload), memory_mb=MEMORY_MB, seconds=SECONDS)
            except (OutOfMemory, OutOfTime):
                return failure(upload, "too_large", f"it takes over {MEMORY_MB:,} MB or {SECONDS} seconds. Split it.")
            except WorkerFailed:
                logger.exception("A worker failed to read a document")
        return failure(upload, "broken", "the reader failed on it. Open it, and save it again.")
