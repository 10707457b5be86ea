"""The cards of the tools that have a chat model label, extract and review."""

from typing import Literal

from treadle_contracts.cards.base import CardData
from treadle_contracts.reviews import ReviewFinding
from treadle_contracts.values import Json

Verdict = Literal["supported", "partly_supported", "unsupported", "insufficient_evidence"]


class ClassificationResult(CardData):
    card_type = "classification_result"

    dataset_id: str
    column: str
    rows: int
    unanswered: int
    counts: dict[str, int]
    """Rows by label."""
    sample: tuple[Json, ...]


class ExtractionResult(CardData):
    card_type = "extraction_result"

    dataset_id: str
    rows: int
    unanswered: int
    filled: dict[str, int]
    """For each new column, the rows that have a value."""
    sample: tuple[Json, ...]


class PeerReview(CardData):
    card_type = "peer_review"

    claim: str
    verdict: Verdict
    summary: str
    findings: tuple[ReviewFinding, ...]
    """The gravest first."""
    evidence: tuple[str, ...]
    """A title for each thing that the reviewer was shown."""
