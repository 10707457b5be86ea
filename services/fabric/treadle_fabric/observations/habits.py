"""The slow categories: what a user does again and again, which no one event shows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from treadle_contracts.observations import Category, Evidence, Observe, Subject
from treadle_contracts.values import digest
from treadle_fabric.activity.episodes import Episode, Schemas

MIN_CONVERSATIONS = 3
MIN_SHARE = 0.7
MIN_DAYS = 3
MAX_OF_A_CATEGORY = 5
_HOURS = 6


class _Trait(NamedTuple):
    category: Category
    topic: str
    """Traits of one topic are rivals, of which a user has one at most."""
    text: str


def habits(episodes: Sequence[Episode], schemas: Schemas, domains: Mapping[str, str]) -> Iterator[Observe]:
    """From one user's episodes, with a piece of evidence for each conversation. `domains` is by dataset."""
    shown = defaultdict[_Trait, dict[str, Episode]](dict)
    raised = defaultdict[tuple[Category, str], set[str]](set)
    for episode in (episode for episode in episodes if episode.went_well):
        for trait in _traits(episode, schemas, domains):
            shown[trait].setdefault(episode.conversation_id, episode)
            raised[trait.category, trait.topic].add(episode.conversation_id)
    kept = defaultdict[Category, list[str]](list)
    for (category, topic, text), seen in sorted(shown.items(), key=lambda each: (-len(each[1]), each[0])):
        usual = len(seen) >= max(MIN_CONVERSATIONS, MIN_SHARE * len(raised[category, topic]))
        lasting = category != "temporal" or len({episode.at.date() for episode in seen.values()}) >= MIN_DAYS
        if usual and lasting and topic not in kept[category] and len(kept[category]) < MAX_OF_A_CATEGORY:
            kept[category].append(topic)
            evidence = (Evidence(thread=id, sequence=at.sequence, at=at.at, text=text) for id, at in seen.items())
            yield Observe(subject=Subject(category=category, key=digest(category, topic)), evidence=tuple(evidence))


def _traits(episode: Episode, schemas: Schemas, domains: Mapping[str, str]) -> Iterator[_Trait]:
    hour = episode.at.hour // _HOURS * _HOURS
    yield _Trait("temporal", "hours", f"Usually works between {hour:02}:00 and {hour + _HOURS:02}:00 UTC.")
    if episode.workflow:
        steps = ", then ".join(episode.workflow)
        yield _Trait("workflow", steps, f"Often gets an answer with {steps}.")
    for call in (call for call in episode.calls if call.ok):
        for name, value in call.choices(schemas):
            yield _Trait("data_preference", f"{call.tool} {name}", f"Prefers {value} as the {name} of {call.tool}.")
        for domain in (domains[id] for id in call.dataset_ids if id in domains):
            yield _Trait("domain", domain, f"Often works with {domain} data.")
