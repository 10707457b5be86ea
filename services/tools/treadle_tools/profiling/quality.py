"""Puts a profile's flaws into words, one warning for each sort."""

from collections.abc import Iterator

from treadle_contracts.profiles import Flaw, Profile
from treadle_contracts.tools import ToolWarning

_COLUMNS_NAMED = 10
_WORDS: dict[Flaw, str] = {
    "empty": "Wholly null",
    "mostly_null": "Null in over half of the rows",
    "constant": "Only one value",
    "not_finite": "NaN or infinity, left out of the statistics",
    "outliers": "Values over 3 interquartile ranges outside the quartiles",
    "blank": "Blank text that is not null",
    "spellings": "Values that differ from a commoner one only in case or outer spaces",
    "numbers_as_text": "Text among what are mostly numbers",
}


def quality_warnings(profile: Profile) -> tuple[ToolWarning, ...]:
    return tuple(ToolWarning(code="data_quality", message=message) for message in _messages(profile))


def _messages(profile: Profile) -> Iterator[str]:
    if not profile.rows:
        yield "There are no rows."
    if profile.duplicate_rows:
        yield f"Rows that repeat an earlier one in every column: {profile.duplicate_rows:,} of {profile.rows:,}."
    for flaw, words in _WORDS.items():
        counted = [(column.name, column.flaws[flaw]) for column in profile.columns if flaw in column.flaws]
        named = [f"{name} ({count:,} row{'s' * (count != 1)})" for name, count in counted[:_COLUMNS_NAMED]]
        more = f", and {len(counted) - len(named):,} more columns" * (len(counted) > len(named))
        if named:
            yield f"{words}: {', '.join(named)}{more}."
