"""The dream's step that notices the habits of the users who have been active."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress

from sqlalchemy import select

from treadle_contracts.problems import Refused
from treadle_fabric.activity.episodes import Episode
from treadle_fabric.activity.reading import recent_episodes
from treadle_fabric.catalog.entries import ENTRIES
from treadle_fabric.dream.dreaming import Dreaming
from treadle_fabric.observations.habits import MIN_CONVERSATIONS, habits
from treadle_fabric.observations.merging import same_as, unrecorded
from treadle_fabric.observations.rules import new_thread


async def notice_habits(dreaming: Dreaming) -> Mapping[str, int]:
    connection, tenant = dreaming.connection, dreaming.tenant
    by_user = defaultdict[str, list[Episode]](list)
    for episode in await recent_episodes(connection, tenant, dreaming.at, active_since=dreaming.since):
        by_user[episode.user].append(episode)
    schemas, changes = {tool.name: tool.parameters for tool in dreaming.tools}, Counter[str]()
    domains = await _domains(dreaming) if by_user else {}
    for user, episodes in by_user.items():
        for habit in habits(episodes, schemas, domains):
            if not (fresh := await unrecorded(connection, tenant, habit)):
                continue
            thread = await same_as(connection, tenant, user, fresh)
            if thread or len(fresh.evidence) >= MIN_CONVERSATIONS:  # A deleted habit must be shown all over again.
                with suppress(Refused):  # Its user has just deleted it.
                    await dreaming.send(thread or new_thread(tenant, user, fresh), fresh, user=user)
                    changes["habits_reinforced" if thread else "habits_noticed"] += 1
    return changes


async def _domains(dreaming: Dreaming) -> dict[str, str]:
    domain = ENTRIES.c.intelligence["domain"].astext
    known = select(ENTRIES.c.id, domain.label("domain")).where(ENTRIES.c.tenant == dreaming.tenant, domain.is_not(None))
    return {row.id: row.domain for row in await dreaming.connection.execute(known)}
