"""Which conversations get a rule, and whether they go better for it."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist, fmean

from treadle_contracts import routing
from treadle_contracts.routing import Action
from treadle_contracts.rules import Arm, Rule, RuleStatus, Scope, Trial
from treadle_contracts.values import digest
from treadle_fabric.activity.episodes import Episode

TRIAL_SHARE, ACTIVE_SHARE = 0.5, 0.8
"""An active rule is still withheld from some, or nobody could tell when it stops helping."""
ARM = 30
"""The newest conversations that count, on each side."""


def holds(scope: Scope, user: str, region: str | None) -> bool:
    return scope.level == "tenant" or scope.name == (user if scope.level == "user" else region)


def drawn(rule_id: str, status: RuleStatus, conversation_id: str) -> bool:
    """By conversation, since what one turn was told stays in the history of the next."""
    lot = int(digest(rule_id, conversation_id)[:8], 16) / 2**32
    return lot < {"proposed": TRIAL_SHARE, "active": ACTIVE_SHARE}.get(status, 0)


def bears_on(action: Action, episode: Episode) -> bool:
    match action:
        case routing.ToolSelection():
            return episode.called(action.tool) or episode.called(action.instead_of)
        case routing.ValidationGate() | routing.DefaultParameter():
            return episode.called(action.tool)
        case routing.WorkflowTemplate():
            return any(map(episode.called, action.steps))
    return bool(episode.calls)


def score(episode: Episode) -> float:
    """A person's verdict outweighs whatever else happened. A call that a gate held back is no failure."""
    if episode.rating:
        return float(episode.rating == "up")
    if episode.end_reason == "completed":
        return 0.75 if all(call.ok for call in episode.calls if call.ran) else 0.5
    return 0.25 if episode.end_reason == "cancelled" else 0


def trial_of(rule: Rule, episodes: Sequence[Episode]) -> Trial:
    """Conversations are compared by their lot alone, so that nothing else can differ between the two sides."""
    began = max(change.at for change in rule.history if change.status == "proposed")
    turns = defaultdict[tuple[bool, str], list[float]](list)
    for episode in episodes:
        if episode.at >= began and holds(rule.scope, episode.user, episode.region) and bears_on(rule.action, episode):
            status = next(change.status for change in reversed(rule.history) if change.at <= episode.at)
            turns[drawn(rule.id, status, episode.conversation_id), episode.conversation_id].append(score(episode))

    def arm(side: bool) -> Arm:
        scores = [fmean(scores) for (had, _), scores in turns.items() if had == side][-ARM:]
        return Arm(conversations=len(scores), score=round(fmean(scores or [0]), 3))

    return Trial(with_rule=arm(True), without_rule=arm(False))


def chance_of_helping(trial: Trial) -> float:
    """That the true mean score is higher with the rule. Each side's is a beta distribution, taken as normal."""

    def belief(arm: Arm) -> NormalDist:
        # Both sides start from the pooled mean, so that equal scores give one half whatever the sides' sizes.
        mean = (arm.score * arm.conversations + 2 * pooled) / (arm.conversations + 2)
        return NormalDist(mean, (mean * (1 - mean) / (arm.conversations + 3)) ** 0.5)

    arms = (trial.with_rule, trial.without_rule)
    pooled = (sum(arm.score * arm.conversations for arm in arms) + 1) / (sum(arm.conversations for arm in arms) + 2)
    return round(1 - (belief(trial.with_rule) - belief(trial.without_rule)).cdf(0), 3)
