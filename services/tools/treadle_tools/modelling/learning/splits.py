"""Parting examples into those to learn from and those to be tested on."""

import numpy as np

from treadle_tools.modelling.learning.examples import Array, Examples
from treadle_tools.modelling.learning.source import SEED
from treadle_tools.workers.bounds import Mistake

_PARTS = 5

Split = tuple[Examples, Examples]


def hold_out(examples: Examples) -> Split:
    """About a fifth is for the test."""
    parts = _parts(examples)
    test = parts == parts.max()
    if not (split := _split(examples, ~test, test)):
        raise too_uniform(examples)
    return split


def folds(examples: Examples) -> list[Split]:
    """In time, each part is predicted from those before it. Otherwise it is predicted from all the others."""
    parts = _parts(examples)
    splits = (
        _split(examples, parts != part if examples.times is None else parts < part, parts == part)
        for part in np.unique(parts)
    )
    return [split for split in splits if split]


def too_uniform(examples: Examples) -> Mistake:
    return Mistake(
        f"Split this way, too few rows or too few values of {examples.problem.target} are left to learn from and to "
        "test on. Bring more rows, or split by a column with more different values."
    )


def _parts(examples: Examples) -> Array:
    """The part of each row. Rows of one time or group share a part, and otherwise each class is dealt out evenly."""
    random, rows = np.random.default_rng(SEED), len(examples)
    if examples.times is not None:
        return np.asarray(np.searchsorted(np.sort(examples.times), examples.times) * _PARTS // rows)
    if examples.groups is not None:
        _, group, sizes = np.unique(examples.groups, return_inverse=True, return_counts=True)
        shuffled, parts, filled = random.permutation(len(sizes)), np.zeros(len(sizes), int), np.zeros(_PARTS, int)
        for each in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
            parts[each] = filled.argmin()
            filled[parts[each]] += sizes[each]
        return parts[group]
    order = random.permutation(rows)
    if examples.problem.classes:
        order = order[np.argsort(examples.target[order], kind="stable")]
    return np.argsort(order) % _PARTS


def _split(examples: Examples, train: Array, test: Array) -> Split | None:
    if train.sum() < 3 or test.sum() < 2 or len(np.unique(examples.target[train])) < 2:
        return None
    return examples.take(np.flatnonzero(train)), examples.take(np.flatnonzero(test))
