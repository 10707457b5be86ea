"""Sums up what came of an upload's parts: its tables under different names, or why there is none."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from treadle_contracts.datasets import TableUnreadable, Upload
from treadle_contracts.values import storable
from treadle_tools.reading.convert import Converted
from treadle_tools.reading.findings import Empty, Unreadable, counted, quoted

Outcome = tuple[str, Converted | Unreadable]
"""A part's place in the upload, and what came of it."""

_MOST_REASONS = 5


def tables_of(upload: Upload, outcomes: Sequence[Outcome]) -> list[Converted] | TableUnreadable:
    """The first table's notes tell of the parts that gave none. Cover sheets and read-me files come last."""
    tables = [result for _, result in outcomes if isinstance(result, Converted)]
    tables.sort(key=_like_prose)
    faults = [(place, result) for place, result in outcomes if isinstance(result, Unreadable)]
    if not tables:
        faults.sort(key=lambda fault: isinstance(fault[1], Empty))
        reasons = [f"in {place}, {reason}" if place else str(reason) for place, reason in faults[:_MOST_REASONS]]
        more = f" And so on for {counted(len(faults) - len(reasons), 'more part')}." * (len(faults) > len(reasons))
        message = f"{quoted(upload.filename)} cannot be read: {' Also '.join(reasons)}{more}"
        return TableUnreadable(message=storable(message))
    skipped = {f"Skipped {place or 'the rest of the file'}: {reason}": reason for place, reason in faults}
    lost = [note for note, reason in skipped.items() if not isinstance(reason, Empty)]
    tables[0] = replace(tables[0], notes=(*skipped, *tables[0].notes), cautions=(*lost, *tables[0].cautions))
    if len(tables) == 1 and (upload.options.name or not lost):
        return tables
    named: dict[str, Converted] = {}
    for table in tables:
        name, numbers = table.name_among_others, count(2)
        while name in named:
            name = f"{table.name_among_others[:56]}_{next(numbers)}"
        named[name] = replace(table, name=name)
    return list(named.values())


def _like_prose(table: Converted) -> bool:
    return [column.type for column in table.columns] == ["VARCHAR"]
