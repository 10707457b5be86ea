"""Fits what the advisers know into a turn's budget of tokens."""

from collections.abc import Iterable
from typing import get_args

from treadle_contracts.knowledge import Known, Shelf

SHELVES: tuple[Shelf, ...] = get_args(Shelf)


def tokens(known: Known) -> int:
    """As the turn engine estimates them, with one for the mark that it is listed under."""
    return len(known.text.encode()) // 4 + 1


def fit(offered: Iterable[Known], budget: int) -> tuple[Known, ...]:
    """The shelf that has taken the least goes next, so each gets an equal share and what one leaves goes to the rest.

    Scores are not compared, since each shelf has its own scale. Nothing is cut short: what does not fit is passed over.
    """
    left = list({known.key: known for known in offered}.values())
    taken, spent = list[Known](), dict.fromkeys(SHELVES, 0)
    while left := [known for known in left if tokens(known) <= budget - sum(spent.values())]:
        known = min(left, key=lambda known: (spent[known.shelf], SHELVES.index(known.shelf)))
        left.remove(known)
        taken.append(known)
        spent[known.shelf] += tokens(known)
    return tuple(taken)
