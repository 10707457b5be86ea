"""The datasets and files that the user can see, as tools find them and add to them."""

import re
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from treadle_contracts.datasets import CatalogEntry, KeepDataset, ListDatasets, Snapshot, Table
from treadle_contracts.documents import DocumentContents
from treadle_contracts.files import KeepFile, ListFiles, StoredFile
from treadle_contracts.lineage import Lineage
from treadle_contracts.problems import Refused
from treadle_contracts.threads import THREAD_ID, Input, Thread
from treadle_contracts.tools import Alternative, Hint, ToolWarning
from treadle_contracts.values import Blob, Json, Tagged, digest
from treadle_runtime.commands import Commands
from treadle_runtime.service import Service
from treadle_runtime.tools import Hinted, ToolContext
from treadle_tools.disk import Disk
from treadle_tools.measure import MEMORY_MB, measure_file
from treadle_tools.sql.mistakes import unknown_table
from treadle_tools.workers.pool import Workers


@dataclass(frozen=True, kw_only=True)
class Catalog:
    service: Service
    commands: Commands
    disk: Disk
    workers: Workers

    async def table(self, name: str, context: ToolContext) -> Table:
        """By name or id: the conversation's, else the user's newest, else a shared one. Otherwise raises a hint."""
        table = await self._named(name, context)
        context.datasets_read.append(table.id)
        if table.fresh_until and table.fresh_until < datetime.now(UTC):
            since = f"{table.fresh_until:%Y-%m-%d %H:%M} UTC"
            message = f"{table.name} is a snapshot, stale since {since}. refresh_snapshot fetches it again."
            context.warnings.append(ToolWarning(code="stale", message=message))
        return table

    async def _named(self, name: str, context: ToolContext) -> Table:
        name, attached = name.strip(' "').lower(), {table.name: table for table in context.tables}
        if name in attached:
            return attached[name]
        if THREAD_ID.fullmatch(name):
            here = [table for table in context.tables if table.id == name]
            for table in here or await self._ready(ListDatasets(principal=context.principal, id=name)):
                return table.model_copy(update={"name": name})
        if re.fullmatch(r"[a-z0-9_]{1,63}", name):
            found = (await self.service.ask(ListDatasets(principal=context.principal, table_name=name))).items
            if meant := _meant(found, context.principal.user):
                return meant
        try:
            others = await self._ready(ListDatasets(principal=context.principal))
        except Refused:
            others = []  # A hint with fewer alternatives is still a hint.
        raise Hinted(unknown_table(name, [*attached, *(table.name for table in others)]))

    async def entry(self, dataset_id: str, context: ToolContext) -> CatalogEntry | None:
        return next(
            iter((await self.service.ask(ListDatasets(principal=context.principal, id=dataset_id))).items), None
        )

    async def file(self, file_id: str, context: ToolContext) -> StoredFile | None:
        page = await self.service.ask(ListFiles(principal=context.principal, id=file_id))
        return next((entry.file for entry in page.items), None)

    def open(self, blob: Blob, context: ToolContext) -> AbstractAsyncContextManager[Path]:
        """A table's Parquet or a file's content, to be read until the block ends."""
        return self.disk.table(context.principal.tenant, blob)

    async def keep_table(
        self,
        parquet: Path,
        name: str,
        context: ToolContext,
        *,
        sources: Iterable[Table | StoredFile | DocumentContents] = (),
        snapshot: Snapshot | None = None,
        replacing: str | None = None,
        notes: tuple[str, ...] = (),
        cautions: tuple[str, ...] = (),
    ) -> Table:
        """Catalog a Parquet file from a scratch folder. Put the table in `Ok.datasets`.

        `name` is made fit for SQL. `replacing` is the id of one of the user's datasets, of which this is a new version.
        """
        tenant = context.principal.tenant
        name, rows, columns = await self.workers.run(partial(measure_file, parquet, name), memory_mb=MEMORY_MB)
        blob = await self.service.blobs.put_file(tenant, parquet)
        await self.disk.keep(tenant, blob, parquet)
        id = replacing or Thread.derive(tenant, "dataset", context.key, name, blob.sha256).id
        table = Table(
            id=id,
            name=name,
            rows=rows,
            columns=columns,
            parquet=blob,
            notes=tuple(dict.fromkeys((*cautions, *notes))),
            cautions=cautions,
            fresh_until=snapshot.fresh_until if snapshot else None,
        )
        await self._keep(
            id, blob, KeepDataset(table=table, lineage=_lineage(context, sources), snapshot=snapshot), context
        )
        return table

    async def keep_file(
        self,
        path: Path,
        filename: str,
        media_type: str,
        context: ToolContext,
        *,
        sources: Iterable[Table | StoredFile | DocumentContents] = (),
        details: Json | None = None,
    ) -> StoredFile:
        blob = await self.service.blobs.put_file(context.principal.tenant, path)
        file = StoredFile(
            id=Thread.derive(context.principal.tenant, "file", context.key, filename, blob.sha256).id,
            filename=filename,
            media_type=media_type,
            content=blob,
            lineage=_lineage(context, sources),
            details=details or {},
        )
        await self._keep(file.id, blob, KeepFile(file=file), context)
        return file

    async def _keep(self, thread_id: str, content: Blob, body: Tagged, context: ToolContext) -> None:
        """The ids follow from the call and the content, so a call that is run again adds nothing twice."""
        thread = Thread(tenant=context.principal.tenant, id=thread_id)
        id = f"keep_{digest(context.key, content.sha256)}"
        await self.commands.send(
            Input(id=id, thread=thread, at=datetime.now(UTC), body=body, principal=context.principal)
        )

    async def _ready(self, question: ListDatasets) -> list[Table]:
        entries = (await self.service.ask(question)).items
        return [entry.table for entry in entries if entry.table and entry.status == "ready"]


def _meant(namesakes: Iterable[CatalogEntry], user: str) -> Table | None:
    """The user's own come first. Between two other people's there is no telling, so that raises a hint."""
    newest: dict[str, Table] = {}
    for entry in namesakes:
        if entry.table and entry.status == "ready":
            newest.setdefault(entry.owner, entry.table)
    if user in newest or len(newest) < 2:
        return next(iter(newest.values()), None)
    options = [Alternative(label=table.id, score=round(1 / len(newest), 2)) for table in newest.values()]
    message = f"{len(newest)} users have each shared a table of this name. Use the id of one in place of the name."
    raise Hinted(Hint(hint_kind="ambiguous", message=message, alternatives=tuple(options[:5])))


def _lineage(context: ToolContext, sources: Iterable[Table | StoredFile | DocumentContents]) -> Lineage:
    assert context.job
    ids = tuple(dict.fromkeys(source.id for source in sources))
    return Lineage(tool=context.job.work.name, thread_id=context.job.thread.id, sources=ids)
