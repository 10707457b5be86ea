"""How much a turn is told of a dataset: its temperature sets the most, and the budget may allow less."""

from collections.abc import Sequence
from dataclasses import dataclass

from treadle_contracts.catalog import EntryDetails
from treadle_contracts.datasets import Table
from treadle_contracts.knowledge import Known
from treadle_fabric.catalog.temperature import COOL, HOT, WARM
from treadle_fabric.knowledge.budget import tokens

_COLUMNS_NAMED = 60


@dataclass(frozen=True)
class Candidate:
    entry: EntryDetails
    table: Table
    score: float
    attached: bool


def within(candidates: Sequence[Candidate], budget: int) -> tuple[Known, ...]:
    """`candidates` come best first. The fullest steps down first, and the last of those, so names outlast details."""
    ladders = [
        [Known(shelf="catalog", id=each.entry.id, text=text, score=each.score) for text in _texts(each)]
        for each in candidates
    ]
    while sum(tokens(ladder[-1]) for ladder in ladders if ladder) > max(budget, 0):
        max(reversed(ladders), key=len).pop()
    return tuple(ladder[-1] for ladder in ladders if ladder)


def _texts(candidate: Candidate) -> list[str]:
    """Its name, its summary and its full context, as far as its temperature allows."""
    entry, table, known = candidate.entry, candidate.table, candidate.entry.intelligence
    # Another table may have the name in this conversation, and one that is attached may go by another there.
    name = f"{entry.name} ({'attached' if candidate.attached else 'not attached'}, id {entry.id})"
    columns = ", ".join(f"{column.name} {column.type}" for column in table.columns[:_COLUMNS_NAMED])
    domain = f", about {entry.domain}" if entry.domain else ""
    summary = f"{name}: {table.rows:,} rows{domain}. {entry.summary or f'Columns: {columns}.'}"
    full = [summary, f"Columns: {columns}."] if known and not candidate.attached else [summary]
    if known:
        roles = ", ".join(f"{column.name} {column.role}" for column in known.columns[:_COLUMNS_NAMED])
        full += [f"Roles: {roles}.", *(f"Quality: {warning.message}" for warning in known.warnings)]
        full += [f"Could try: {'; '.join(known.suggestions)}."] if known.suggestions else []
    tiers = {COOL: name, WARM: summary, HOT: "\n  ".join(full)}
    return [text for least, text in tiers.items() if entry.temperature >= least]
