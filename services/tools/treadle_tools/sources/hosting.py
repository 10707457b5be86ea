"""Wires data sources into the tools service."""

from functools import partial
from typing import Any

from treadle_contracts.problems import Problem, Refused
from treadle_contracts.sources.events import Compiled, Probe
from treadle_contracts.sources.views import CompileSource, GetSource, ListSources
from treadle_runtime.database import Database
from treadle_runtime.egress import guarded_session
from treadle_runtime.owner import Owner
from treadle_runtime.secrets import Secrets
from treadle_runtime.service import Service
from treadle_runtime.shared import Shared
from treadle_runtime.tools import Tool
from treadle_tools.sources.compiling import compile_source, invalid
from treadle_tools.sources.connector import Connector
from treadle_tools.sources.pacing import Gate
from treadle_tools.sources.probing import Prober
from treadle_tools.sources.roster import Roster
from treadle_tools.sources.rules import SOURCE
from treadle_tools.sources.snapshots import Snapshots
from treadle_tools.sources.tools import SourceTools
from treadle_tools.sql.selector import Selector
from treadle_tools.workers.bounded import Bounded
from treadle_tools.workers.pool import OutOfMemory, OutOfTime

PROBE_SLOTS = 64
COMPILE_SECONDS = 6
"""Less than the gateway waits for a query."""


async def host_sources(
    service: Service, database: Database, owner: Owner, selector: Selector, workers: Bounded
) -> tuple[Tool[Any], ...]:
    settings, catalog = service.settings, selector.catalog
    roster = Roster(service, database, owner.host(SOURCE))
    connector = Connector(
        session=await service.stack.enter_async_context(guarded_session(settings.allowed_networks)),
        secrets=Secrets(settings.secrets_dir),
        gates=Shared(service.volatile, "source_rate", Gate()),
    )

    async def compile_(query: CompileSource) -> Compiled:
        tenant = query.principal.tenant
        compiling = partial(compile_source, await service.blobs.get(tenant, query.draft))
        try:
            compiled = await catalog.workers.run(compiling, memory_mb=512, seconds=COMPILE_SECONDS)
        except (OutOfMemory, OutOfTime):
            raise invalid("The OpenAPI document is too large to import. Give it as JSON, or remove paths.") from None
        if isinstance(compiled, Problem):
            raise Refused.of(compiled)
        if not await roster.has_room(tenant, compiled.definition.name, limit := settings.quota("max_sources", tenant)):
            detail = f"This tenant may have {limit:,} sources. Delete one, or ask an operator to raise max_sources."
            raise Refused(409, "too_many_sources", detail)
        return compiled

    service.answer(CompileSource, compile_)
    service.answer(GetSource, roster.get)
    service.answer(ListSources, roster.list)
    service.execute(Probe, Prober(roster, connector).probe, slots=PROBE_SLOTS)
    return SourceTools(roster, Snapshots(connector=connector, selector=selector, workers=workers), catalog).tools()
