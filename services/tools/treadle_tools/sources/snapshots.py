"""A user's request has one dataset. It is used again while it is fresh, and otherwise gets its next version."""

import asyncio
import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from weakref import WeakValueDictionary

from treadle_contracts.datasets import Snapshot, Table
from treadle_contracts.sources.definitions import Outline
from treadle_contracts.sources.views import Source
from treadle_contracts.threads import Thread
from treadle_contracts.tools import Ok, ToolWarning
from treadle_contracts.values import Json, digest
from treadle_runtime.tools import ToolContext
from treadle_tools.results import sample_of
from treadle_tools.sources.connector import Connector
from treadle_tools.sources.fetching import Fetch
from treadle_tools.sources.pages import empty_like
from treadle_tools.sources.requests import checked_values, first_request
from treadle_tools.sql.selector import Selector
from treadle_tools.workers.bounded import Bounded


@dataclass(frozen=True, kw_only=True)
class Call:
    source: Source
    endpoint: str
    parameters: Json
    """As `checked_values` gives them."""

    @property
    def key(self) -> str:
        return digest(self.source.name, self.endpoint, json.dumps(self.parameters, sort_keys=True))

    @property
    def table_name(self) -> str:
        """Other parameters give another name, so that a name never comes to mean other rows."""
        stem = f"{self.source.name}_{self.endpoint}"
        return f"{stem[:55]}_{self.key[:6]}" if self.parameters or len(stem) > 55 else stem

    @property
    def revision(self) -> str:
        outline = self.source.model_dump_json(include=set(Outline.model_fields) - {"description", "probe"})
        return digest(outline, self.source.endpoints[self.endpoint].model_dump_json(exclude={"description"}))

    def snapshot(self, now: datetime, incomplete: str | None) -> Snapshot:
        own = self.source.endpoints[self.endpoint].fresh_seconds
        return Snapshot(
            source=self.source.name,
            endpoint=self.endpoint,
            parameters=self.parameters,
            retrieved_at=now,
            fresh_until=now + timedelta(seconds=self.source.fresh_seconds if own is None else own),
            revision=self.revision,
            incomplete=incomplete,
        )


@dataclass(frozen=True, kw_only=True)
class Snapshots:
    connector: Connector
    selector: Selector
    workers: Bounded
    _taking: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def take(
        self, source: Source, endpoint: str, given: Json, context: ToolContext, *, refreshing: str | None = None
    ) -> Ok:
        """`refreshing` is the id of a dataset that gets its next version, fresh or not."""
        call = Call(source=source, endpoint=endpoint, parameters=checked_values(source, endpoint, given))
        principal = context.principal
        dataset_id = refreshing or Thread.derive(principal.tenant, "dataset", principal.user, call.key).id
        assert context.job
        lock = self._taking.setdefault(dataset_id, asyncio.Lock())
        with context.job.aside():  # Of equal calls made at once, one fetches and the rest use its snapshot.
            await lock.acquire()
        try:
            entry = await self.selector.catalog.entry(dataset_id, context)
            table, snapshot = (entry.table, entry.snapshot) if entry else (None, None)
            fresh = snapshot and snapshot.revision == call.revision and datetime.now(UTC) < snapshot.fresh_until
            if not (reused := bool(fresh and not refreshing)):
                table, snapshot = await self._fetch(call, dataset_id, table, context)
        finally:
            lock.release()
        assert snapshot
        return await self._answer(table, snapshot, context, reused=reused)

    async def _fetch(
        self, call: Call, dataset_id: str, earlier: Table | None, context: ToolContext
    ) -> tuple[Table | None, Snapshot]:
        assert context.job
        catalog, source = self.selector.catalog, call.source
        request = first_request(source, call.endpoint, call.parameters)
        line = await self.connector.line(context.principal.tenant, source, context.job.aside)
        async with catalog.disk.scratch() as folder:
            endpoint = source.endpoints[call.endpoint]
            fetch = Fetch(line=line, endpoint=endpoint, workers=self.workers, folder=folder, context=context)
            fetched = await fetch.run(request)
            snapshot = call.snapshot(datetime.now(UTC), fetched.incomplete)
            if fetched.table:
                parquet = fetched.table.parquet
            elif earlier:  # Its old rows must not stay, and only they can say what the columns are.
                async with catalog.open(earlier.parquet, context) as old:
                    await self.workers.run(partial(empty_like, old, parquet := folder / "empty.parquet"))
            else:
                return None, snapshot
            table = await catalog.keep_table(
                parquet,
                earlier.name if earlier else call.table_name,
                context,
                snapshot=snapshot,
                replacing=dataset_id,
                notes=fetched.table.notes if fetched.table else (),
                cautions=(*filter(None, [fetched.incomplete]), *fetched.cautions),
            )
        return table, snapshot

    async def _answer(self, table: Table | None, snapshot: Snapshot, context: ToolContext, *, reused: bool) -> Ok:
        # The sample is read with warnings of its own, so that rows fetched just now are not called stale.
        result = await sample_of(self.selector, table, replace(context, warnings=[])) if table else Ok()
        warnings = [warning for warning in result.warnings if warning.code != "no_match"]
        if not result.rows:
            warnings.append(ToolWarning(code="no_match", message="The API gave no rows. Check the parameters."))
        if snapshot.incomplete:
            warnings.append(ToolWarning(code="incomplete", message=snapshot.incomplete))
        cautions = [caution for caution in (table.cautions if table else ()) if caution != snapshot.incomplete]
        warnings += [ToolWarning(code="data_quality", message=caution) for caution in cautions]
        data = snapshot.model_dump(mode="json", include={"retrieved_at", "fresh_until"}) | {"reused": reused}
        return result.model_copy(update={"warnings": tuple(warnings), "data": data})
