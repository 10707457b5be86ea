"""The life of a routing rule: proposed, tried, and then promoted, retired or vetoed."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.effects import Failed
from treadle_contracts.observations import Link
from treadle_contracts.queries import Query
from treadle_contracts.routing import Action
from treadle_contracts.threads import CommandRefused, Commit
from treadle_contracts.values import Page, Tagged, Value

RuleStatus = Literal["proposed", "active", "retired", "vetoed"]


class Scope(Value):
    level: Literal["user", "region", "tenant"]
    name: str


class Support(Value):
    """The pattern that a rule was proposed from."""

    conversations: int
    out_of: int
    """The conversations that the rule would have borne on."""
    users: int
    links: tuple[Link, ...] = ()
    """To the newest turns that showed it. Only a user's own rule has any."""


class Arm(Value):
    conversations: int = 0
    score: float = 0
    """Their mean, from 0 to 1."""


class Trial(Value):
    with_rule: Arm = Arm()
    without_rule: Arm = Arm()


class ProposeRule(Tagged):
    type: Literal["propose_rule"] = "propose_rule"
    scope: Scope
    action: Action
    support: Support


class JudgeRule(Tagged):
    type: Literal["judge_rule"] = "judge_rule"
    trial: Trial


class VetoRule(Tagged):
    type: Literal["veto_rule"] = "veto_rule"


class OptOutOfRule(Tagged):
    type: Literal["opt_out_of_rule"] = "opt_out_of_rule"


class RuleProposed(Tagged):
    type: Literal["rule_proposed"] = "rule_proposed"
    scope: Scope
    action: Action
    support: Support
    confidence: float


class RuleJudged(Tagged):
    type: Literal["rule_judged"] = "rule_judged"
    trial: Trial
    confidence: float
    status: RuleStatus
    reason: str


class RuleVetoed(Tagged):
    type: Literal["rule_vetoed"] = "rule_vetoed"
    by: str


class OptedOut(Tagged):
    type: Literal["opted_out"] = "opted_out"
    user: str


RuleInput = Annotated[ProposeRule | JudgeRule | VetoRule | OptOutOfRule | Failed, Field(discriminator="type")]
RuleEvent = Annotated[RuleProposed | RuleJudged | RuleVetoed | OptedOut | CommandRefused, Field(discriminator="type")]
RuleCommit = Commit[RuleInput, RuleEvent]


class Change(Value):
    at: datetime
    status: RuleStatus
    reason: str


class Rule(Value):
    id: str
    scope: Scope
    action: Action
    status: RuleStatus
    confidence: float
    support: Support
    trial: Trial = Trial()
    """As it was last judged."""
    history: tuple[Change, ...]
    """Each change of status, oldest first."""
    opted_out: bool = False
    """Whether the caller has."""


class ListRules(Query[Page[Rule]]):
    """Those whose scope holds the principal, and for an admin every region's. The last changed come first."""

    service = "fabric"
    name = "list_rules"

    id: str | None = None
    status: RuleStatus | None = None
    cursor: int | None = None
    limit: int = 100
