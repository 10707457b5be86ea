"""The registry's tools as a hidden corpus, so that a turn with too many is shown those nearest to its message."""

from collections.abc import Mapping, Sequence

from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.agents import MAX_SHOWN_TOOLS
from treadle_contracts.identity import SYSTEM_TENANT
from treadle_contracts.knowledge import Recall, Recollection
from treadle_contracts.threads import Commit
from treadle_contracts.tools import ToolSpec, ToolsRegistered
from treadle_contracts.values import Opaque, digest
from treadle_fabric.fabric import Fabric
from treadle_fabric.index import Item, Passage, put, retain
from treadle_runtime.log import Entry
from treadle_runtime.projections import Projection

CORPUS = "tools"
AHEAD_OF_NEED = 64
"""A tenant with more tools has them embedded as they are registered. With fewer, only a lowered limit needs them."""

_Registration = Commit[Opaque, ToolsRegistered]


class ToolCorpus:
    """The platform's tools are kept once, under the system's tenant, and a tenant's own under its name."""

    def __init__(self, fabric: Fabric) -> None:
        self._registry = fabric.service.registry
        self._database = fabric.database
        self._index = fabric.index
        Projection(
            fabric.service, fabric.database, name="tools", kind="toolset", commit_type=_Registration, apply=self._apply
        )

    async def rank(self, query: Recall) -> Recollection:
        asked, hits, whole = set(query.tools), [], True
        for tenant, items in (await self._items(query.principal.tenant)).items():
            ids = {item.id for item in items if item.data["name"] in asked}
            if ids and ids != await self._index.embedded(tenant, CORPUS, ids):
                whole = False
                async with self._database.transaction() as connection:
                    await _stock(connection, tenant, items)
            if ids:
                hits += await self._index.search(
                    query.principal,
                    [CORPUS],
                    query.text,
                    MAX_SHOWN_TOOLS,
                    ids=ids,
                    fresh=False,
                    platform=tenant == SYSTEM_TENANT,
                )
        nearest = sorted(hits, key=lambda hit: -hit.similarity)[:MAX_SHOWN_TOOLS]
        warning = None if whole else "Some tools are not embedded yet, so the model may not be shown those that fit."
        return Recollection(tools=tuple(hit.data["name"] for hit in nearest), warning=warning)

    async def _apply(self, connection: AsyncConnection, entries: Sequence[Entry[_Registration]]) -> None:
        changed: dict[str, list[Item]] = {}
        for tenant in {commit.input.thread.tenant for _, commit in entries}:
            seen = await self._items(tenant)
            if sum(map(len, seen.values())) > AHEAD_OF_NEED:
                changed |= seen
            else:
                await retain(connection, tenant, CORPUS, [item.id for item in seen[tenant]])
        for tenant, items in sorted(changed.items()):
            await _stock(connection, tenant, items)

    async def _items(self, tenant: str) -> Mapping[str, list[Item]]:
        """The tools that a tenant has now, by the tenant that they are kept under."""
        holders, items = await self._registry.holders(tenant), {SYSTEM_TENANT: list[Item](), tenant: []}
        for spec in await self._registry.tools(tenant):
            if toolset := holders.get(spec.name):
                items[toolset.tenant or SYSTEM_TENANT].append(_item(toolset.tenant or SYSTEM_TENANT, spec))
        return items


async def _stock(connection: AsyncConnection, tenant: str, items: Sequence[Item]) -> None:
    await put(connection, items)
    await retain(connection, tenant, CORPUS, [item.id for item in items])


def _item(tenant: str, spec: ToolSpec) -> Item:
    """Its id follows from its words, so a tool that is described anew is seen to be missing."""
    text = f"{spec.name.replace('_', ' ')}: {spec.description}"
    id, data = digest(spec.name, text), {"name": spec.name}
    return Item(tenant=tenant, corpus=CORPUS, id=id, audience=None, passages=[Passage(text)], data=data)
