"""Which of a user's observations a turn is told."""

from collections.abc import Iterable

from treadle_contracts.knowledge import Known
from treadle_fabric.index.items import Hit

CANDIDATES = 30
MAX_CORRECTIONS, MAX_OTHERS = 5, 3
MIN_SIMILARITY = 0.2
MIN_CONFIDENCE = 0.5
"""One mishap may be chance, and two reach this."""


def signals(hits: Iterable[Hit]) -> tuple[Known, ...]:
    """Corrections come first and need no similarity: "answer in French" resembles no question, and bears on all."""
    ranked = sorted(hits, key=lambda hit: -hit.similarity * hit.data["confidence"])
    corrections = [hit for hit in ranked if hit.data["category"] == "correction"]
    others = [
        hit
        for hit in ranked
        if hit not in corrections and hit.similarity >= MIN_SIMILARITY and hit.data["confidence"] >= MIN_CONFIDENCE
    ]
    newest_first = sorted(corrections[:MAX_CORRECTIONS], key=lambda hit: hit.data["at"], reverse=True)
    return (
        # Two that disagree may be too far apart to have merged, so the model must be able to tell which is in force.
        *(_known(hit, f"correction of {hit.data['at']} UTC, overriding earlier ones") for hit in newest_first),
        *(_known(hit, hit.data["category"]) for hit in others[:MAX_OTHERS]),
    )


def _known(hit: Hit, label: str) -> Known:
    return Known(shelf="signals", id=hit.id, text=f"({label}) {hit.text}", score=round(hit.similarity, 3))
