"""A projection of every rule's thread."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from sqlalchemy import BigInteger, Row, Select, Text, column, select, table, tuple_
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, insert
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.identity import Principal
from treadle_contracts.knowledge import Recall, Recollection
from treadle_contracts.rules import ListRules, Rule, RuleCommit
from treadle_contracts.values import Page
from treadle_fabric.routing.choosing import in_force
from treadle_fabric.routing.rules import ADMIN, State, evolve
from treadle_runtime.database import Database
from treadle_runtime.log import Entry
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service

RULES = table(
    "routing_rules",
    *(column(name, Text) for name in ("tenant", "id", "level", "name", "status")),
    column("position", BigInteger),
    column("rule", JSONB),
    column("opted_out", ARRAY(Text)),
)
LIVE = ("proposed", "active")


class Rulebook:
    def __init__(self, service: Service, database: Database) -> None:
        self._database = database
        self._projection = Projection(
            service, database, name="routing_rules", kind="rule", commit_type=RuleCommit, apply=_apply
        )

    async def list(self, query: ListRules) -> Page[Rule]:
        found = _rules_of(query.principal, every_region=ADMIN in query.principal.capabilities)
        found = found.filter_by(**query.model_dump(include={"id", "status"}, exclude_none=True))
        if query.cursor:
            found = found.where(RULES.c.position < query.cursor)
        async with self._projection.current() as connection:
            rows = (await connection.execute(found.order_by(RULES.c.position.desc()).limit(query.limit + 1))).all()
        items = [_as_seen_by(query.principal, row) for row in rows[: query.limit]]
        return Page(items=items, next_cursor=str(rows[-2].position) if len(rows) > query.limit else None)

    async def advise(self, recall: Recall) -> Recollection:
        """Spares each turn a catch-up. The answer to a veto lists the rule, and so has caught up already."""
        async with self._database.transaction() as connection:
            rows = await connection.execute(_rules_of(recall.principal).where(RULES.c.status.in_(LIVE)))
        return Recollection(rules=in_force((_as_seen_by(recall.principal, r) for r in rows), recall.conversation_id))


def _rules_of(principal: Principal, *, every_region: bool = False) -> Select[Any]:
    scopes = [("user", principal.user), ("region", principal.region or ""), ("tenant", "")]
    held = tuple_(RULES.c.level, RULES.c.name).in_(scopes)
    found = select(RULES).filter_by(tenant=principal.tenant)
    return found.where(held | (RULES.c.level == "region") if every_region else held)


def _as_seen_by(principal: Principal, row: Row[Any]) -> Rule:
    return Rule.model_validate(row.rule | {"opted_out": principal.user in row.opted_out})


async def _apply(connection: AsyncConnection, entries: Sequence[Entry[RuleCommit]]) -> None:
    for position, commit in entries:
        thread = commit.input.thread
        row = (await connection.execute(select(RULES).filter_by(**dict(thread)))).first()
        before = State(Rule.model_validate(row.rule), tuple(row.opted_out)) if row else State()
        if (state := reduce(evolve, commit.events, before)) != before and state.rule:
            rule = state.rule.model_copy(update={"id": thread.id})
            now = {"status": rule.status, "position": position, "rule": rule, "opted_out": list(state.opted_out)}
            added = insert(RULES).values(**dict(thread), **dict(rule.scope), **now)
            await connection.execute(added.on_conflict_do_update(index_elements=["tenant", "id"], set_=now))
