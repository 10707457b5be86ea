"""The cards that a conversation shows of its own accord."""

from typing import Literal

from treadle_contracts.cards.base import CardData
from treadle_contracts.datasets import Column
from treadle_contracts.plans import PLAN, Plan
from treadle_contracts.values import Json


class DatasetCard(CardData):
    """A table that joined the conversation."""

    card_type = "dataset"

    id: str
    name: str
    rows: int
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()


class PlanCard(Plan, CardData):
    """The agent's plan, which replaces its last."""

    card_type = PLAN


class ApprovalCard(CardData):
    """A call that waits for a decision. The decision is an update, which holds only what it adds or changes."""

    card_type = "approval"

    call_id: str
    status: Literal["pending", "approved", "denied", "withdrawn"] = "pending"
    name: str | None = None
    arguments: Json | None = None
    by: str | None = None
    reason: str | None = None


class ReviewCard(CardData):
    """A reviewing model's verdict on an answer."""

    card_type = "review"

    verdict: Literal["passed", "failed", "skipped"]
    findings: tuple[str, ...]
    revising: bool
    """The answer is being written again."""
