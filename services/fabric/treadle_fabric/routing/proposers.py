"""Patterns that are worth a trial. Every action is made of tools' names, their listed values and fixed sentences."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from types import MappingProxyType

from treadle_contracts import routing
from treadle_contracts.observations import Link
from treadle_contracts.routing import Action
from treadle_contracts.rules import ProposeRule, Scope, Support
from treadle_fabric.activity.episodes import Episode, Schemas
from treadle_fabric.routing.trials import bears_on

MIN_CONVERSATIONS = 3
MIN_USERS = 3
HABIT_SHARE, REMEDY_SHARE = 0.6, 0.25
"""Of the conversations that a rule bears on. A remedy needs less, since most calls never fail."""
MAX_LINKS = 20

_PRESENTED: Mapping[str, str] = MappingProxyType(
    {
        "chart": "Where it suits the result, show it as a chart.",
        "map": "Where the result is about places, show it on a map.",
        "export": "Where the result is a table, also export it as a file.",
    }
)

Troubles = Mapping[str, Sequence[int]]
"""By conversation, the sequences of the events that observations of friction rest on."""


def propose(episodes: Sequence[Episode], schemas: Schemas, troubles: Troubles) -> list[ProposeRule]:
    """The best supported first."""
    scoped = defaultdict[Scope, list[Episode]](list)
    shown = defaultdict[tuple[Scope, Action], dict[str, Episode]](dict)
    for episode in (episode for episode in episodes if episode.calls):
        actions = set(_actions(episode, schemas, troubles)) if episode.went_well else set()
        for scope in _scopes(episode):
            scoped[scope].append(episode)
            for action in actions:
                shown[scope, action][episode.conversation_id] = episode
    proposals = []
    for (scope, action), seen in shown.items():
        users, own = len({episode.user for episode in seen.values()}), scope.level == "user"
        if len(seen) < MIN_CONVERSATIONS or not (own or users >= MIN_USERS):
            continue
        out_of = len({episode.conversation_id for episode in scoped[scope] if bears_on(action, episode)})
        remedy = isinstance(action, routing.ToolSelection | routing.ValidationGate)
        if len(seen) >= out_of * (REMEDY_SHARE if remedy else HABIT_SHARE):
            links = tuple(Link(thread=id, sequence=episode.sequence) for id, episode in seen.items() if own)
            support = Support(conversations=len(seen), out_of=out_of, users=users, links=links[-MAX_LINKS:])
            proposals.append(ProposeRule(scope=scope, action=action, support=support))
    return sorted(proposals, key=lambda each: (-each.support.conversations, each.model_dump_json()))


def _scopes(episode: Episode) -> Iterator[Scope]:
    yield Scope(level="user", name=episode.user)
    if episode.region:
        yield Scope(level="region", name=episode.region)
    yield Scope(level="tenant", name="")


def _actions(episode: Episode, schemas: Schemas, troubles: Troubles) -> Iterator[Action]:
    yield from _remedies(episode, schemas, troubles.get(episode.conversation_id, ()))
    if episode.workflow:
        yield routing.WorkflowTemplate(steps=episode.workflow)
    if episode.steps and (instruction := _PRESENTED.get(episode.steps[-1])):
        yield routing.OutputFormat(instruction=instruction)
    for call in (call for call in episode.calls if call.ok):
        for name, value in call.choices(schemas):
            yield routing.DefaultParameter(tool=call.tool, argument=name, value=value)


def _remedies(episode: Episode, schemas: Schemas, troubles: Sequence[int]) -> Iterator[Action]:
    """A call met friction, and another tool came next. That tool prepared the way if the first then worked."""
    for index, (first, second) in enumerate(pairwise(episode.calls)):
        troubled = any(first.sequence < sequence < second.sequence for sequence in troubles)
        # A model can make up a tool's name, and so can put a user's words in it.
        if troubled and second.ok and first.tool != second.tool and first.tool in schemas:
            if any(call.ok and call.tool == first.tool for call in episode.calls[index + 2 :]):
                yield routing.ValidationGate(tool=first.tool, after=second.tool)
            elif not first.ok:
                yield routing.ToolSelection(tool=second.tool, instead_of=first.tool)
