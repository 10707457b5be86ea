"""A routing rule's thread."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from treadle_contracts import rules
from treadle_contracts.identity import Principal
from treadle_contracts.kinds import Kind
from treadle_contracts.problems import Refused, not_found
from treadle_contracts.routing import Action
from treadle_contracts.rules import Change, Rule, RuleEvent, RuleInput, RuleStatus, Scope, Trial
from treadle_contracts.threads import CommandRefused, Input, Recorded, Thread
from treadle_fabric.activity.episodes import WINDOW
from treadle_fabric.routing.trials import ARM, chance_of_helping, holds

ADMIN = "rules.admin"
FIRST_CONFIDENCE = 0.3
MIN_ARM = 6
PROMOTE_AT, KEEP_AT, GIVE_UP_AT = 0.9, 0.7, 0.2


@dataclass(frozen=True)
class State:
    rule: Rule | None = None
    """With no id, which only its thread knows."""
    opted_out: tuple[str, ...] = ()


def rule_thread(tenant: str, scope: Scope, action: Action) -> Thread:
    """One action in one scope is always the same thread, so a veto is for good."""
    return Thread.derive(tenant, "rule", scope.level, scope.name, action.model_dump_json())


def may_propose(rule: Rule | None, now: datetime) -> bool:
    """A retired rule gets another chance once none of the old evidence counts."""
    return rule is None or (rule.status == "retired" and now - rule.history[-1].at >= WINDOW)


def decide(state: State, received: Input[Any]) -> list[RuleEvent]:
    rule, principal = state.rule, received.principal
    match body := received.body:
        case rules.ProposeRule() if may_propose(rule, received.at):
            return [rules.RuleProposed(**body.model_dump(exclude={"type"}), confidence=FIRST_CONFIDENCE)]
        case _ if rule is None:
            return []
        case rules.JudgeRule() if rule.status in {"proposed", "active"}:
            return [judge(rule, body.trial, received.at)]
        case rules.VetoRule() if principal and _may_veto(rule.scope, principal):
            return [rules.RuleVetoed(by=principal.user)]
        case rules.OptOutOfRule() if principal and holds(rule.scope, principal.user, principal.region):
            return [rules.OptedOut(user=principal.user)]
        case rules.VetoRule() if rule.scope.level != "user":
            refusal = Refused(403, "forbidden", f"A veto of a shared rule needs {ADMIN}. You can opt out of it.")
        case rules.VetoRule() | rules.OptOutOfRule():
            refusal = not_found("rule")
        case _:
            refusal = Refused(409, "rule_settled", f"The rule is {rule.status}, and stays so.")
    return [CommandRefused(command_id=received.id, problem=refusal.problem)]


def _may_veto(scope: Scope, principal: Principal) -> bool:
    return scope.name == principal.user if scope.level == "user" else ADMIN in principal.capabilities


def judge(rule: Rule, trial: Trial, now: datetime) -> rules.RuleJudged:
    had, lacked = trial.with_rule, trial.without_rule
    fewest, chance = min(had.conversations, lacked.conversations), chance_of_helping(trial)
    status: RuleStatus = rule.status
    if fewest < MIN_ARM:
        chance, reason = rule.confidence, "Too few conversations bear on it to tell whether it helps."
        if status == "proposed" and now - rule.history[-1].at >= WINDOW:
            status = "retired"
    else:
        reason = (
            f"Conversations scored {had.score:.2f} with it ({had.conversations}) and {lacked.score:.2f} without "
            f"({lacked.conversations}), so the chance that it helps is {chance:.0%}."
        )
        if chance >= (KEEP_AT if status == "active" else PROMOTE_AT):
            status = "active"
        elif status == "active" or chance <= GIVE_UP_AT or fewest >= ARM or now - rule.history[-1].at >= WINDOW:
            status = "retired"
    return rules.RuleJudged(trial=trial, confidence=chance, status=status, reason=reason)


def evolve(state: State, recorded: Recorded[RuleEvent]) -> State:
    def moved(status: RuleStatus, reason: str) -> dict[str, Any]:
        history = state.rule.history if state.rule else ()
        if not history or history[-1].status != status:
            history = (*history, Change(at=recorded.at, status=status, reason=reason))
        return {"status": status, "history": history}

    match event := recorded.data:
        case rules.RuleProposed(support=support):
            reason = f"It was seen in {support.conversations} of the {support.out_of} conversations that it bears on."
            return replace(state, rule=Rule(id="", **dict(event), **moved("proposed", reason)))
        case rules.RuleJudged() if state.rule:
            judged = {"trial": event.trial, "confidence": event.confidence} | moved(event.status, event.reason)
            return replace(state, rule=state.rule.model_copy(update=judged))
        case rules.RuleVetoed() if state.rule:
            return replace(state, rule=state.rule.model_copy(update=moved("vetoed", f"Vetoed by {event.by}.")))
        case rules.OptedOut() if event.user not in state.opted_out:
            return replace(state, opted_out=(*state.opted_out, event.user))
    return state


RULE = Kind[State, Any, RuleEvent](
    name="rule", initial=State(), inputs=RuleInput, events=RuleEvent, decide=decide, evolve=evolve
)
