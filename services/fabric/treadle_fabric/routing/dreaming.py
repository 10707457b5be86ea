"""The dream's step that judges the rules in use, and proposes new ones."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from sqlalchemy import select

from treadle_contracts.problems import Refused
from treadle_contracts.rules import JudgeRule, Rule
from treadle_contracts.threads import Thread
from treadle_fabric.activity.episodes import WINDOW, Episode
from treadle_fabric.activity.reading import recent_episodes
from treadle_fabric.activity.tables import TURNS
from treadle_fabric.dream.dreaming import Dreaming
from treadle_fabric.observations.tables import EVIDENCE, OBSERVATIONS
from treadle_fabric.routing.proposers import Troubles, propose
from treadle_fabric.routing.rulebook import LIVE, RULES
from treadle_fabric.routing.rules import judge, may_propose, rule_thread
from treadle_fabric.routing.trials import trial_of

MAX_LIVE_IN_A_SCOPE = 10


async def tend_rules(dreaming: Dreaming) -> Mapping[str, int]:
    connection, tenant = dreaming.connection, dreaming.tenant
    news = select(TURNS.c.user).where(TURNS.c.tenant == tenant, TURNS.c.position > dreaming.since)
    if not await connection.scalar(news.limit(1)):
        return {}
    episodes, changes = await recent_episodes(connection, tenant, dreaming.at), Counter[str]()
    rows = (await connection.execute(select(RULES).filter_by(tenant=tenant).order_by(RULES.c.id))).all()
    rules = {row.id: Rule.model_validate(row.rule) for row in rows}
    by_user = defaultdict[str, list[Episode]](list)
    for episode in episodes:
        by_user[episode.user].append(episode)
    for row in (row for row in rows if row.status in LIVE):
        pool = by_user[row.name] if row.level == "user" else episodes
        changes.update(await _judge(dreaming, rules[row.id], [each for each in pool if each.user not in row.opted_out]))

    live = Counter(rule.scope for rule in rules.values() if rule.status in LIVE)
    schemas = {tool.name: tool.parameters for tool in dreaming.tools}
    for proposal in await asyncio.to_thread(propose, episodes, schemas, await _troubles(dreaming)):
        thread = rule_thread(tenant, scope := proposal.scope, proposal.action)
        if live[scope] < MAX_LIVE_IN_A_SCOPE and may_propose(rules.get(thread.id), dreaming.at):
            with suppress(Refused):  # It has just been vetoed.
                # Whoever begins a thread may read it.
                await dreaming.send(thread, proposal, **({"user": scope.name} if scope.level == "user" else {}))
                live[scope] += 1
                changes["rules_proposed"] += 1
    return changes


async def _judge(dreaming: Dreaming, rule: Rule, episodes: Sequence[Episode]) -> list[str]:
    trial = await asyncio.to_thread(trial_of, rule, episodes)
    moved = (status := judge(rule, trial, dreaming.at).status) != rule.status
    if moved or trial != rule.trial:
        with suppress(Refused):  # It has just been vetoed.
            await dreaming.send(Thread(tenant=dreaming.tenant, id=rule.id), JudgeRule(trial=trial))
            return ["rules_promoted" if status == "active" else "rules_retired"] if moved else []
    return []


async def _troubles(dreaming: Dreaming) -> Troubles:
    friction = select(OBSERVATIONS.c.id).filter_by(tenant=dreaming.tenant, category="friction")
    links = select(EVIDENCE.c.thread, EVIDENCE.c.sequence).filter_by(tenant=dreaming.tenant)
    recent = links.where(EVIDENCE.c.observation_id.in_(friction), EVIDENCE.c.at > dreaming.at - WINDOW)
    troubles = defaultdict[str, list[int]](list)
    for row in await dreaming.connection.execute(recent):
        troubles[row.thread].append(row.sequence)
    return troubles
