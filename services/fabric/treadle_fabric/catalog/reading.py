"""Lists and searches the entries that a principal can see."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, select

from treadle_contracts.catalog import Entry, EntryDetails, GetEntry, ListEntries
from treadle_contracts.datasets import Table
from treadle_contracts.identity import Principal
from treadle_contracts.problems import unavailable
from treadle_contracts.values import Page
from treadle_fabric.catalog.entries import ENTRIES, among, visible_to
from treadle_fabric.catalog.passages import CORPUS
from treadle_fabric.catalog.usage import temperatures
from treadle_fabric.index import CannotEmbed, Index
from treadle_runtime.database import Database
from treadle_runtime.projections import current

_PASSAGES = 2
"""The most that an entry has."""


@dataclass(frozen=True)
class Found:
    entry: EntryDetails
    table: Table | None


@dataclass(frozen=True)
class Catalog:
    database: Database
    index: Index

    async def catch_up(self) -> None:
        """With the projections that write entries, and the one that says how they are used."""
        async with current(self.database, "catalog", "files", "documents", "activity"):
            pass

    async def get(self, query: GetEntry) -> Page[EntryDetails]:
        await self.catch_up()
        return Page(items=[found.entry for found in await self.read(query.principal, [query.id])])

    async def page(self, query: ListEntries) -> Page[Entry]:
        await self.catch_up()
        principal, end = query.principal, query.cursor + query.limit
        narrowed = [ENTRIES.c.entry_type == query.entry_type] if query.entry_type else []
        scores: dict[str, float] = {}
        if query.text:
            try:
                scores = await self.nearest(principal, query.text, end, *narrowed)
            except CannotEmbed as error:
                raise unavailable(f"The catalog cannot be searched. {str(error).rstrip('.')}") from None
            ids = list(scores)
        else:
            ids = await self._ordered(principal, narrowed, by_temperature=query.order == "temperature")
        entries = [found.entry for found in await self.read(principal, ids[query.cursor : end])]
        items = [Entry.model_validate(dict(entry) | {"score": scores.get(entry.id)}) for entry in entries]
        return Page(items=items, next_cursor=str(end) if len(ids) > end else None)

    async def nearest(
        self, principal: Principal, text: str, limit: int, *narrowed: ColumnElement[bool]
    ) -> dict[str, float]:
        """The similarity of each entry's best passage, by its id, best first."""
        ids = list(await self.created(principal, *narrowed)) if narrowed else None
        best: dict[str, float] = {}
        for hit in await self.index.search(principal, [CORPUS], text, limit * _PASSAGES, ids=ids) if ids != [] else ():
            best.setdefault(hit.id, round(hit.similarity, 3))
        return dict(list(best.items())[:limit])

    async def created(self, principal: Principal, *narrowed: ColumnElement[bool]) -> dict[str, datetime]:
        """When each entry was made, by its id, newest first."""
        found = select(ENTRIES.c.id, ENTRIES.c.created_at).where(visible_to(principal), *narrowed)
        async with self.database.transaction() as connection:
            rows = await connection.execute(found.order_by(ENTRIES.c.position.desc(), ENTRIES.c.id))
            return {row.id: row.created_at for row in rows}

    async def read(self, principal: Principal, ids: Collection[str]) -> list[Found]:
        """Those that the principal can see, in the order of `ids`."""
        if not ids:
            return []
        async with self.database.transaction() as connection:
            wanted = select(ENTRIES).where(visible_to(principal), among(ENTRIES.c.id, ids))
            rows = {row.id: row for row in await connection.execute(wanted)}
            created = {id: row.created_at for id, row in rows.items()}
            heat = await temperatures(connection, principal.tenant, created, datetime.now(UTC))
        found = []
        for row in (rows[id] for id in ids if id in rows):
            table = Table.model_validate(row.details["table"]) if "table" in row.details else None
            known = {name: (row.intelligence or {}).get(name) for name in ("domain", "summary")}
            measured = {"temperature": heat[row.id], "rows": table and table.rows}
            found.append(Found(EntryDetails.model_validate(row._asdict() | known | measured), table))
        return found

    async def _ordered(
        self, principal: Principal, narrowed: Sequence[ColumnElement[bool]], *, by_temperature: bool
    ) -> list[str]:
        created = await self.created(principal, *narrowed)
        if not by_temperature:
            return list(created)
        async with self.database.transaction() as connection:
            heat = await temperatures(connection, principal.tenant, created, datetime.now(UTC))
        return sorted(created, key=lambda id: -heat[id])
