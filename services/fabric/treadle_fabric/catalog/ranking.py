"""Scores datasets against a description, and says whether one leads clearly."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

FLOOR = 0.25
"""Temperature gives at most 0.1, so heat alone makes no candidate."""
LEAD = 0.1


def score(wanted: str, name: str, similarity: float, temperature: int) -> float:
    """From 0 to 1. Meaning counts most. Temperature can order two close candidates, and never settles between them."""
    return round(0.6 * max(similarity, 0) + 0.3 * _likeness(wanted, name) + 0.1 * temperature / 100, 2)


def leads(scores: Sequence[float]) -> bool:
    """Whether the first of these, in descending order, can be taken without asking."""
    return all(round(scores[0] - other, 2) >= LEAD for other in scores[1:])


def as_name(text: str) -> str:
    return "_".join(_words(text))


def _likeness(wanted: str, name: str) -> float:
    """The share of the name's words that were asked for, allowing for plurals and slips."""
    asked, words = _words(wanted[:200]), _words(name)
    met = [
        any(SequenceMatcher(None, word, other).ratio() >= (1 if word.isdigit() else 0.8) for other in asked)
        for word in words
    ]
    return sum(met) / max(len(met), 1)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
