"""Carries out `ReadTable`: fetches the upload, has a worker convert it, and stores the Parquet file."""

from dataclasses import dataclass
from functools import partial

from treadle_contracts.datasets import ReadTable, Table, TableRead, TableUnreadable
from treadle_runtime.blobs import Blobs
from treadle_runtime.executor import Job
from treadle_tools.disk import Disk
from treadle_tools.reading.convert import MEMORY_MB, TOO_LARGE, convert, unreadable
from treadle_tools.workers.pool import OutOfMemory, Workers


@dataclass(frozen=True, kw_only=True)
class Reader:
    workers: Workers
    disk: Disk
    blobs: Blobs

    async def read(self, job: Job[ReadTable]) -> TableRead | TableUnreadable:
        tenant, upload = job.thread.tenant, job.work.upload
        async with self.disk.scratch() as folder:
            await self.blobs.save(tenant, upload.file, folder / "upload")
            try:
                # Half as much again, for the text in hand and what DuckDB does not count.
                read = await self.workers.run(partial(convert, folder / "upload", upload), memory_mb=MEMORY_MB * 3 // 2)
            except OutOfMemory:
                return unreadable(upload, TOO_LARGE)
            if isinstance(read, TableUnreadable):
                return read
            blob = await self.blobs.put_file(tenant, read.parquet)
            await self.disk.keep(tenant, blob, read.parquet)
        table = Table(
            name=read.name, rows=read.rows, columns=read.columns, parquet=blob, notes=read.notes, cautions=read.cautions
        )
        return TableRead(table=table)
